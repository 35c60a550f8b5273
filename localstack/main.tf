# The AWS module and a bucket for it, on LocalStack or another stand-in for AWS.

variable "endpoint" {
  description = "Where the stand-in listens."
  type        = string
  default     = "http://127.0.0.1:4566"
}

variable "architecture" {
  description = "The functions' processor, which should be this machine's."
  type        = string
  default     = "x86_64"
}

variable "archive_dir" {
  description = "Where scripts/build-functions put the archives."
  type        = string
  default     = null
}

provider "aws" {
  region                  = "us-east-1"
  access_key              = "test"
  secret_key              = "test"
  s3_use_path_style       = true
  skip_metadata_api_check = true

  # A known account id would be put in front of the endpoint's host name in S3 Control requests.
  skip_requesting_account_id  = true
  skip_credentials_validation = true

  endpoints {
    cloudwatch = var.endpoint
    events     = var.endpoint
    iam        = var.endpoint
    lambda     = var.endpoint
    logs       = var.endpoint
    s3         = var.endpoint
    s3control  = var.endpoint
    sqs        = var.endpoint
    sts        = var.endpoint
  }
}

resource "aws_s3_bucket" "data" {
  bucket        = "data"
  force_destroy = true
}

module "chunkdex" {
  source = "../terraform/aws"

  data_bucket                    = aws_s3_bucket.data.id
  data_prefix                    = "app"
  keys                           = ["request_id"]
  event_source                   = "bucket"
  overwrite_bucket_notifications = true
  force_destroy_index            = true
  architecture                   = var.architecture
  archive_dir                    = var.archive_dir
}

output "data_url" {
  description = "DATA, as the command line takes it."
  value       = module.chunkdex.data_url
}

output "index_url" {
  description = "The value for CHUNKDEX_INDEX."
  value       = module.chunkdex.index_url
}

output "queue_url" {
  description = "The value for `chunkdex refresh --queue`."
  value       = module.chunkdex.queue_url
}

output "lookup_policy" {
  description = "The IAM policy for lookups."
  value       = module.chunkdex.lookup_policy
}

output "refresh_policy" {
  description = "The IAM policy for refresh, compact and vacuum."
  value       = module.chunkdex.refresh_policy
}
