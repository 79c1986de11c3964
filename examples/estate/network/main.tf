resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "estate-${terraform.workspace}" }
}

module "subnets" {
  source     = "../modules/subnets"
  vpc_id     = aws_vpc.main.id
  cidr_block = aws_vpc.main.cidr_block
}

output "vpc_id" {
  value = aws_vpc.main.id
}

output "app_range" {
  value = module.subnets.app_range
}
