locals {
  index_objects = "${local.index_bucket_arn}/${local.index_prefix}*"
  index_keys    = var.index_kms_key_arn == null ? [] : [var.index_kms_key_arn]

  read = [
    # With no condition on the prefix: only then does S3 answer 404 rather than 403 for a missing key.
    { Sid = "List", Action = ["s3:ListBucket"], Resource = distinct([local.data_bucket_arn, local.index_bucket_arn]) },
    { Sid = "Read", Action = ["s3:GetObject"], Resource = ["${local.data_bucket_arn}/${local.data_prefix}*", local.index_objects] },
    { Sid = "Decrypt", Action = ["kms:Decrypt"], Resource = concat(var.data_kms_key_arns, local.index_keys) },
  ]
  write = [
    { Sid = "WriteIndex", Action = ["s3:PutObject", "s3:AbortMultipartUpload", "s3:DeleteObject"], Resource = [local.index_objects] },
    { Sid = "EncryptIndex", Action = ["kms:GenerateDataKey"], Resource = local.index_keys },
  ]
  log = {
    for function, group in aws_cloudwatch_log_group.function :
    function => [{ Sid = "Log", Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = ["${group.arn}:*"] }]
  }
  consume = [{ Sid = "TakeEvents", Action = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"], Resource = [aws_sqs_queue.events.arn] }]
  enqueue = [{ Sid = "Backfill", Action = ["sqs:SendMessage"], Resource = [aws_sqs_queue.events.arn] }]

  statements = {
    indexer    = concat(local.read, local.write, local.log["indexer"], local.consume)
    maintainer = concat(local.read, local.write, local.log["maintainer"], local.enqueue)
    lookup     = local.read
    refresh    = concat(local.read, local.write, local.enqueue)
  }
  policies = {
    for holder, statements in local.statements : holder => jsonencode({
      Version   = "2012-10-17"
      Statement = [for statement in statements : merge(statement, { Effect = "Allow" }) if length(statement.Resource) > 0]
    })
  }
}

resource "aws_iam_role" "function" {
  for_each = local.functions

  name = "${var.name}-${each.key}"
  tags = var.tags
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })

  lifecycle {
    precondition {
      condition     = var.index_bucket != var.data_bucket || !startswith(local.data_prefix, local.index_prefix)
      error_message = "The index's folder takes in the data's, which would let the functions write to the data. Choose another index_prefix."
    }
  }
}

resource "aws_iam_role_policy" "function" {
  for_each = local.functions

  name   = "chunkdex"
  role   = aws_iam_role.function[each.key].id
  policy = local.policies[each.key]
}
