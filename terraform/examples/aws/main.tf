# Indexes uploads to a bucket that sends its events to EventBridge.
#
#   scripts/build-functions
#   tofu init && tofu apply -var region=eu-west-1 -var bucket=my-logs

variable "region" {
  description = "The bucket's region."
  type        = string
}

variable "bucket" {
  description = "An existing bucket with \"Send notifications to Amazon EventBridge\" turned on."
  type        = string
}

provider "aws" {
  region = var.region
}

module "chunkdex" {
  source = "../../aws"

  data_bucket  = var.bucket
  data_prefix  = "app/"
  keys         = ["request_id"]
  event_source = "eventbridge"
}

resource "aws_iam_policy" "lookup" {
  name   = "chunkdex-lookup"
  policy = module.chunkdex.lookup_policy
}

output "next" {
  description = "Commands to index the files already there, and to find a row."
  value       = <<-EOT
    export CHUNKDEX_INDEX=${module.chunkdex.index_url}
    chunkdex refresh ${module.chunkdex.data_url} --queue ${module.chunkdex.queue_url}
    chunkdex lookup ${module.chunkdex.data_url} ID
  EOT
}
