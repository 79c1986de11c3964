# A plain Terraform folder for docs/tutorial.md. Its resources exist only in the state, so it needs no cloud account.
terraform {
  required_providers {
    random = {
      source  = "hashicorp/random"
      version = "~> 3.6"
    }
  }
}

variable "replicas" {
  type    = number
  default = 1
}

variable "password_length" {
  type    = number
  default = 20
}

resource "random_pet" "name" {
  prefix = "shop"
}

resource "random_password" "database" {
  length = var.password_length
}

# This stands in for a real server.
resource "terraform_data" "server" {
  input = {
    name     = random_pet.name.id
    replicas = var.replicas
  }
}

output "name" {
  value = random_pet.name.id
}

output "password" {
  value     = random_password.database.result
  sensitive = true
}
