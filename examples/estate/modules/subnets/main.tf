variable "vpc_id" {
  type = string
}

variable "cidr_block" {
  type = string
}

resource "aws_subnet" "app" {
  vpc_id     = var.vpc_id
  cidr_block = cidrsubnet(var.cidr_block, 8, 1)
}

output "app_range" {
  value = aws_subnet.app.cidr_block
}
