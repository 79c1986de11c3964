name: estate-app
runtime: nodejs
description: The settings of the estate's app

requiredProviders:
  aws: { source: hashicorp/aws, version: "~> 6.0" }
