name: estate-network
runtime: hcl
description: The network of the estate
