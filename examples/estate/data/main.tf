variable "org" {
  type    = string
  default = "organization"
}

# The workspace is the stack's name, so prod reads prod, and a pull request's stack reads its own network.
data "terraform_remote_state" "network" {
  backend = "updraft"
  config  = { name = "${var.org}/estate-network/${terraform.workspace}" }
}

resource "aws_dynamodb_table" "orders" {
  name         = "estate-orders-${terraform.workspace}"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }
}

resource "aws_s3_bucket" "receipts" {
  bucket_prefix = "estate-receipts-"
}

# AWS cannot change a group's description, so a new range in the network replaces this group.
resource "aws_security_group" "clients" {
  vpc_id      = data.terraform_remote_state.network.outputs.vpc_id
  description = "Clients in ${data.terraform_remote_state.network.outputs.app_range}"
}

output "table" {
  value = aws_dynamodb_table.orders.name
}

output "client_group" {
  value = aws_security_group.clients.id
}
