# The query service, if var.lookup asks for it. Its role can only read.
locals {
  lookups        = var.lookup == null ? {} : { lookup = var.lookup }
  lookup_archive = "${coalesce(var.archive_dir, "${path.module}/../../dist")}/lookup-${var.architecture}.zip"
}

resource "aws_cloudwatch_log_group" "lookup" {
  for_each = local.lookups

  name              = "/aws/lambda/${var.name}-lookup"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_iam_role" "lookup" {
  for_each = local.lookups

  name = "${var.name}-lookup"
  tags = var.tags
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "lookup" {
  for_each = local.lookups

  name = "chunkdex"
  role = aws_iam_role.lookup[each.key].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(jsondecode(local.policies["lookup"]).Statement, [{
      Sid      = "Log"
      Effect   = "Allow"
      Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      Resource = ["${aws_cloudwatch_log_group.lookup[each.key].arn}:*"]
    }])
  })
}

resource "aws_lambda_function" "lookup" {
  for_each = local.lookups

  function_name                  = "${var.name}-lookup"
  role                           = aws_iam_role.lookup[each.key].arn
  runtime                        = "provided.al2023"
  handler                        = "bootstrap"
  architectures                  = [var.architecture]
  filename                       = local.lookup_archive
  source_code_hash               = try(filebase64sha256(local.lookup_archive), null)
  memory_size                    = each.value.memory_mb
  reserved_concurrent_executions = each.value.max_concurrency
  # Longer than a query may take, so that one which is stopped can still say so.
  timeout = each.value.max_seconds + 5
  tags    = var.tags

  environment {
    variables = {
      CHUNKDEX_DATA          = local.data_url
      CHUNKDEX_INDEX         = local.index_url
      CHUNKDEX_MAX_ROWS      = tostring(each.value.max_rows)
      CHUNKDEX_MAX_SCAN      = "${each.value.max_scan_mb}MiB"
      CHUNKDEX_MAX_TIME      = "${each.value.max_seconds}s"
      CHUNKDEX_MAX_STALENESS = "${each.value.max_staleness_seconds}s"
      GOMEMLIMIT             = "${floor(each.value.memory_mb * 0.85)}MiB"
    }
  }

  depends_on = [aws_iam_role_policy.lookup]

  lifecycle {
    precondition {
      condition     = fileexists(local.lookup_archive)
      error_message = "${local.lookup_archive} is missing. Run `scripts/build-functions ${var.architecture}`, or set archive_dir."
    }
  }
}

resource "aws_lambda_function_url" "lookup" {
  for_each = local.lookups

  function_name      = aws_lambda_function.lookup[each.key].function_name
  authorization_type = "AWS_IAM"
  invoke_mode        = "RESPONSE_STREAM"
}
