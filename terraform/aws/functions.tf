locals {
  functions = { indexer = var.indexer, maintainer = var.maintainer }
  archives = {
    for function in keys(local.functions) :
    function => "${coalesce(var.archive_dir, "${path.module}/../../dist")}/${function}-${var.architecture}.zip"
  }
}

resource "aws_cloudwatch_log_group" "function" {
  for_each = local.functions

  name              = "/aws/lambda/${var.name}-${each.key}"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_lambda_function" "function" {
  for_each = local.functions

  function_name    = "${var.name}-${each.key}"
  role             = aws_iam_role.function[each.key].arn
  runtime          = "provided.al2023"
  handler          = "bootstrap"
  architectures    = [var.architecture]
  filename         = local.archives[each.key]
  source_code_hash = try(filebase64sha256(local.archives[each.key]), null)
  memory_size      = each.value.memory_mb
  timeout          = each.value.timeout_seconds
  tags             = var.tags

  ephemeral_storage {
    size = each.value.disk_mb
  }

  environment {
    variables = merge(local.index_settings, each.key == "maintainer" ? { CHUNKDEX_QUEUE = aws_sqs_queue.events.url } : {}, {
      CHUNKDEX_TEMP_MB = tostring(floor(each.value.disk_mb * 0.8))
      GOMEMLIMIT       = "${floor(each.value.memory_mb * 0.85)}MiB"
    })
  }

  depends_on = [aws_iam_role_policy.function]

  lifecycle {
    precondition {
      condition     = fileexists(local.archives[each.key])
      error_message = "${local.archives[each.key]} is missing. Run `scripts/build-functions ${var.architecture}`, or set archive_dir."
    }
  }
}

resource "aws_lambda_event_source_mapping" "indexer" {
  function_name                      = aws_lambda_function.function["indexer"].arn
  event_source_arn                   = aws_sqs_queue.events.arn
  batch_size                         = var.indexer.batch_size
  maximum_batching_window_in_seconds = var.indexer.batch_window_seconds
  # Without this, Lambda would delete the messages that the indexer reports as failed.
  function_response_types = ["ReportBatchItemFailures"]

  scaling_config {
    maximum_concurrency = var.indexer.max_concurrency
  }
}

resource "aws_cloudwatch_event_rule" "schedule" {
  name                = "${var.name}-maintenance"
  schedule_expression = var.maintainer.schedule
  tags                = var.tags
}

resource "aws_cloudwatch_event_target" "schedule" {
  rule = aws_cloudwatch_event_rule.schedule.name
  arn  = aws_lambda_function.function["maintainer"].arn
}

resource "aws_lambda_permission" "schedule" {
  function_name = aws_lambda_function.function["maintainer"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.schedule.arn
}

# The next run on the schedule is the retry.
resource "aws_lambda_function_event_invoke_config" "maintainer" {
  function_name          = aws_lambda_function.function["maintainer"].function_name
  maximum_retry_attempts = 0
}
