locals {
  senders = {
    bucket      = { service = "s3.amazonaws.com", arn = local.data_bucket_arn }
    sns         = { service = "sns.amazonaws.com", arn = var.sns_topic_arn }
    eventbridge = { service = "events.amazonaws.com", arn = one(aws_cloudwatch_event_rule.uploads[*].arn) }
  }
}

resource "aws_sqs_queue" "events" {
  name                       = "${var.name}-events"
  message_retention_seconds  = 4 * 86400
  visibility_timeout_seconds = 6 * var.indexer.timeout_seconds + var.indexer.batch_window_seconds
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.dead_letters.arn, maxReceiveCount = 5 })
  sqs_managed_sse_enabled    = true
  tags                       = var.tags

  lifecycle {
    precondition {
      condition     = var.event_source != "bucket" || var.overwrite_bucket_notifications
      error_message = "The \"bucket\" event source replaces all of the bucket's notifications. Set overwrite_bucket_notifications if it has none to lose, or else use \"eventbridge\" or \"sns\"."
    }
    precondition {
      condition     = (var.event_source == "sns") == (var.sns_topic_arn != null)
      error_message = "Set sns_topic_arn when event_source is \"sns\", and only then."
    }
    precondition {
      condition     = var.event_source != "sns" || !var.overwrite_bucket_notifications
      error_message = "The \"sns\" event source relies on the bucket's present notifications, so it cannot overwrite them."
    }
  }
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead-letters"
  message_retention_seconds = 14 * 86400
  sqs_managed_sse_enabled   = true
  tags                      = var.tags
}

resource "aws_sqs_queue_policy" "events" {
  queue_url = aws_sqs_queue.events.url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = local.senders[var.event_source].service }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.events.arn
      Condition = merge(
        { ArnEquals = { "aws:SourceArn" = local.senders[var.event_source].arn } },
        # A bucket's ARN names no account, and a deleted bucket's name is anyone's to take.
        var.event_source == "bucket" ? { StringEquals = { "aws:SourceAccount" = data.aws_caller_identity.current.account_id } } : {},
      )
    }]
  })
}

resource "aws_s3_bucket_notification" "data" {
  count = var.overwrite_bucket_notifications ? 1 : 0

  bucket      = var.data_bucket
  eventbridge = var.event_source == "eventbridge"

  dynamic "queue" {
    for_each = var.event_source == "bucket" ? [aws_sqs_queue.events.arn] : []

    content {
      queue_arn     = queue.value
      filter_prefix = local.escaped_data_prefix
      # ObjectRemoved does not cover what a lifecycle rule expires.
      events = ["s3:ObjectCreated:*", "s3:ObjectRemoved:*", "s3:LifecycleExpiration:*"]
    }
  }

  # S3 sends a test event, and refuses a queue that will not take it.
  depends_on = [aws_sqs_queue_policy.events]
}

resource "aws_cloudwatch_event_rule" "uploads" {
  count = var.event_source == "eventbridge" ? 1 : 0

  name = "${var.name}-uploads"
  tags = var.tags
  event_pattern = jsonencode({
    source      = ["aws.s3"]
    detail-type = ["Object Created", "Object Deleted"]
    detail = merge(
      { bucket = { name = [var.data_bucket] } },
      # AWS does not say whether these events escape keys, so both spellings match.
      local.data_prefix == "" ? {} : {
        object = { key = [for prefix in distinct([local.data_prefix, local.escaped_data_prefix]) : { prefix = prefix }] }
      },
    )
  })
}

resource "aws_cloudwatch_event_target" "uploads" {
  count = length(aws_cloudwatch_event_rule.uploads)

  rule = aws_cloudwatch_event_rule.uploads[0].name
  arn  = aws_sqs_queue.events.arn

  depends_on = [aws_sqs_queue_policy.events]
}

resource "aws_sns_topic_subscription" "uploads" {
  count = var.event_source == "sns" ? 1 : 0

  topic_arn            = var.sns_topic_arn
  protocol             = "sqs"
  endpoint             = aws_sqs_queue.events.arn
  raw_message_delivery = true

  depends_on = [aws_sqs_queue_policy.events]
}

# The indexer ignores the index's own events, but Lambda counts them as a loop through S3, SNS and SQS.
check "index_is_not_watched" {
  assert {
    condition     = var.event_source == "eventbridge" || var.index_bucket != var.data_bucket || !startswith(local.index_prefix, local.data_prefix)
    error_message = "The index lies in the watched folder, so its writes invoke the indexer, and Lambda's loop detection may drop uploads that share a batch with them. Put the index in another bucket or folder."
  }
}
