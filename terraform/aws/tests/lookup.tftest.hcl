mock_provider "aws" {
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }
  mock_resource "aws_s3_bucket" {
    defaults = { bucket = "made" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/role" }
  }
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:us-east-1:111122223333:queue" }
  }
  mock_resource "aws_lambda_function" {
    defaults = { arn = "arn:aws:lambda:us-east-1:111122223333:function:function" }
  }
  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:us-east-1:111122223333:rule/rule" }
  }
}

variables {
  data_bucket  = "logs"
  data_prefix  = "app"
  event_source = "eventbridge"
  archive_dir  = "tests/archives"
}

run "off_unless_asked_for" {
  command = plan

  assert {
    condition     = length(aws_lambda_function.lookup) + length(aws_iam_role.lookup) == 0 && output.lookup_url == null
    error_message = "The query service was deployed unasked."
  }
}

run "authenticated_and_read_only" {
  command = plan

  variables {
    lookup = { max_rows = 100, max_seconds = 20 }
  }

  assert {
    condition     = aws_lambda_function_url.lookup["lookup"].authorization_type == "AWS_IAM" && aws_lambda_function_url.lookup["lookup"].invoke_mode == "RESPONSE_STREAM"
    error_message = "The URL must need IAM, and stream."
  }
  assert {
    condition = toset(flatten(jsondecode(aws_iam_role_policy.lookup["lookup"].policy).Statement[*].Action)) == toset([
      "s3:ListBucket", "s3:GetObject", "logs:CreateLogStream", "logs:PutLogEvents",
    ])
    error_message = "The function can do more than read and log, or less."
  }
  assert {
    condition     = aws_lambda_function.lookup["lookup"].environment[0].variables.CHUNKDEX_MAX_ROWS == "100"
    error_message = "The limits do not reach the function."
  }
  assert {
    condition     = aws_lambda_function.lookup["lookup"].environment[0].variables.CHUNKDEX_MAX_TIME == "20s" && aws_lambda_function.lookup["lookup"].timeout > 20
    error_message = "A query that is stopped would have no time to say so."
  }
  assert {
    condition     = jsondecode(output.lookup_caller_policy).Statement[*].Action == ["lambda:InvokeFunctionUrl", "lambda:InvokeFunction"]
    error_message = "A caller needs both actions, and no other."
  }
}

run "longer_than_lambda_allows" {
  command = plan

  variables {
    lookup = { max_seconds = 900 }
  }

  expect_failures = [var.lookup]
}
