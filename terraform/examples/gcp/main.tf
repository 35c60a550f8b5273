# Indexes uploads to a Cloud Storage bucket.
#
#   scripts/build-functions
#   tofu init && tofu apply -var project=my-project -var region=europe-west1 -var bucket=my-logs

variable "project" {
  description = "The bucket's project."
  type        = string
}

variable "region" {
  description = "The bucket's region."
  type        = string
}

variable "bucket" {
  description = "An existing bucket."
  type        = string
}

provider "google" {
  project = var.project
  region  = var.region
}

module "chunkdex" {
  source = "../../gcp"

  project     = var.project
  region      = var.region
  data_bucket = var.bucket
  data_prefix = "app/"
  keys        = ["request_id"]
}

output "next" {
  description = "Commands to index the files already there, and to find a row."
  value       = <<-EOT
    export CHUNKDEX_INDEX=${module.chunkdex.index_url}
    chunkdex create ${module.chunkdex.data_url} --key request_id
    chunkdex lookup ${module.chunkdex.data_url} ID
  EOT
}
