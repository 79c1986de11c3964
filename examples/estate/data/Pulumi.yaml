name: estate-data
runtime: hcl
description: The table and the bucket of the estate
