name: python
runtime: python
description: A certificate and a password for each service, in Python on Terraform's providers

requiredProviders:
  random: { source: hashicorp/random, version: "~> 3.7" }
  tls: { source: hashicorp/tls, version: "~> 4.0" }

config:
  domain: { type: string, default: example.com }
