data "aws_partition" "current" {}

data "aws_caller_identity" "current" {}

locals {
  # A prefix is a folder: "log" never takes in "logs2/".
  data_prefix  = trim(var.data_prefix, "/") == "" ? "" : "${trim(var.data_prefix, "/")}/"
  index_prefix = trim(var.index_prefix, "/") == "" ? "" : "${trim(var.index_prefix, "/")}/"

  create_index_bucket = var.create_index_bucket == null ? var.index_bucket == null : var.create_index_bucket

  index_bucket     = local.create_index_bucket ? aws_s3_bucket.index[0].bucket : var.index_bucket
  data_bucket_arn  = "arn:${data.aws_partition.current.partition}:s3:::${var.data_bucket}"
  index_bucket_arn = "arn:${data.aws_partition.current.partition}:s3:::${local.index_bucket}"

  # Escaped as in a URL, and as S3 wants its notification filters: by segment, keeping the slashes.
  escaped_data_prefix  = replace(urlencode(local.data_prefix), "%2F", "/")
  escaped_index_prefix = replace(urlencode(local.index_prefix), "%2F", "/")

  data_url  = "s3://${var.data_bucket}/${replace(local.escaped_data_prefix, "+", "%20")}"
  index_url = "s3://${local.index_bucket}/${replace(local.escaped_index_prefix, "+", "%20")}"
}

resource "aws_s3_bucket" "index" {
  count = local.create_index_bucket ? 1 : 0

  bucket_prefix = "${var.name}-index-"
  force_destroy = var.force_destroy_index
  tags          = var.tags
}

resource "aws_s3_bucket_public_access_block" "index" {
  count = length(aws_s3_bucket.index)

  bucket                  = local.index_bucket
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_s3_bucket_server_side_encryption_configuration" "index" {
  count = length(aws_s3_bucket.index)

  bucket = local.index_bucket

  rule {
    bucket_key_enabled = var.index_kms_key_arn != null

    apply_server_side_encryption_by_default {
      sse_algorithm     = var.index_kms_key_arn == null ? "AES256" : "aws:kms"
      kms_master_key_id = var.index_kms_key_arn
    }
  }
}

# A function that is killed cannot abort its own upload.
resource "aws_s3_bucket_lifecycle_configuration" "index" {
  count = length(aws_s3_bucket.index)

  bucket = local.index_bucket

  rule {
    id     = "abort-unfinished-uploads"
    status = "Enabled"

    filter {}

    abort_incomplete_multipart_upload {
      days_after_initiation = 1
    }
  }
}
