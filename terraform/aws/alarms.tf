locals {
  indexer    = { FunctionName = aws_lambda_function.function["indexer"].function_name }
  maintainer = { FunctionName = aws_lambda_function.function["maintainer"].function_name }

  alarms = {
    dead-letters = {
      description = "Events failed five times. The indexer's log says why; the maintainer will still index their files."
      namespace   = "AWS/SQS"
      metric      = "ApproximateNumberOfMessagesVisible"
      dimensions  = { QueueName = aws_sqs_queue.dead_letters.name }
      above       = 0
    }
    backlog = {
      description = "An event has waited for longer than two retries take. Raise the indexer's max_concurrency or batch_size."
      namespace   = "AWS/SQS"
      metric      = "ApproximateAgeOfOldestMessage"
      dimensions  = { QueueName = aws_sqs_queue.events.name }
      above       = 2 * aws_sqs_queue.events.visibility_timeout_seconds
    }
    indexer-errors = {
      description = "The indexer crashed, ran out of time or could not start."
      namespace   = "AWS/Lambda"
      metric      = "Errors"
      dimensions  = local.indexer
      above       = 0
    }
    maintainer-errors = {
      description = "The maintainer failed. Its log names the step."
      namespace   = "AWS/Lambda"
      metric      = "Errors"
      dimensions  = local.maintainer
      above       = 0
    }
    unreadable-files = {
      description = "An upload could not be read. `chunkdex status` names it."
      namespace   = "chunkdex"
      metric      = "FilesUnreadable"
      dimensions  = local.indexer
      above       = 0
    }
    files-without-keys = {
      description = "An upload has none of the key or token columns, so no lookup finds its rows. The indexer's log names it."
      namespace   = "chunkdex"
      metric      = "FilesWithoutKeys"
      dimensions  = local.indexer
      above       = 0
    }
    deferred-files = {
      description = "An upload is archived, or too large for one invocation. Lookups scan it until `chunkdex refresh` or the maintainer indexes it."
      namespace   = "chunkdex"
      metric      = "FilesDeferred"
      dimensions  = local.indexer
      above       = 0
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "alarm" {
  for_each = local.alarms

  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = "Maximum"
  comparison_operator = "GreaterThanThreshold"
  threshold           = each.value.above
  period              = 300
  evaluation_periods  = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = var.alarm_actions
  ok_actions          = var.alarm_actions
  tags                = var.tags
}
