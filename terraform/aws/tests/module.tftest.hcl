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
  keys         = ["request_id", "user.id"]
  event_source = "eventbridge"
  archive_dir  = "tests/archives"
}

run "defaults" {
  command = plan

  assert {
    condition     = length(aws_s3_bucket_notification.data) == 0
    error_message = "The bucket's notifications were touched unasked."
  }
  assert {
    condition     = output.data_url == "s3://logs/app/" && output.index_url == "s3://made/_chunkdex/"
    error_message = "The index is not in a bucket of its own."
  }
  assert {
    condition     = aws_lambda_function.function["indexer"].environment[0].variables.CHUNKDEX_KEYS == "request_id,user.id"
    error_message = "The keys do not reach the indexer."
  }
  assert {
    condition     = aws_lambda_function.function["maintainer"].environment[0].variables.CHUNKDEX_TEMP_MB == "8192"
    error_message = "A merge could fill the maintainer's disk."
  }
  assert {
    condition     = jsondecode(aws_cloudwatch_event_rule.uploads[0].event_pattern).detail.object.key == [{ prefix = "app/" }]
    error_message = "The rule does not keep to the folder."
  }
  assert {
    condition     = aws_lambda_event_source_mapping.indexer.function_response_types == toset(["ReportBatchItemFailures"])
    error_message = "Failed messages would be deleted."
  }
  assert {
    condition     = aws_sqs_queue.events.visibility_timeout_seconds >= 6 * aws_lambda_function.function["indexer"].timeout
    error_message = "Messages would come back while they are being indexed."
  }
  assert {
    condition     = toset(flatten(jsondecode(output.lookup_policy).Statement[*].Action)) == toset(["s3:GetObject", "s3:ListBucket"])
    error_message = "The lookup policy does more than read."
  }
}

run "bucket_notification_with_an_awkward_prefix" {
  command = plan

  variables {
    data_prefix                    = "/team a/dt=1/"
    event_source                   = "bucket"
    overwrite_bucket_notifications = true
  }

  assert {
    condition     = aws_s3_bucket_notification.data[0].queue[0].filter_prefix == "team+a/dt%3D1/"
    error_message = "The filter is not escaped as S3 wants."
  }
  assert {
    condition     = contains(aws_s3_bucket_notification.data[0].queue[0].events, "s3:LifecycleExpiration:*")
    error_message = "Expired files would stay in the index."
  }
  assert {
    condition = jsondecode(aws_sqs_queue_policy.events.policy).Statement[0].Condition == {
      ArnEquals    = { "aws:SourceArn" = "arn:aws:s3:::logs" }
      StringEquals = { "aws:SourceAccount" = "111122223333" }
    }
    error_message = "Others could write to the queue."
  }
}

run "topic_and_keys_and_an_index_beside_the_data" {
  command = plan

  variables {
    event_source      = "sns"
    sns_topic_arn     = "arn:aws:sns:us-east-1:111122223333:uploads"
    index_bucket      = "logs"
    data_kms_key_arns = ["arn:aws:kms:us-east-1:111122223333:key/data"]
    index_kms_key_arn = "arn:aws:kms:us-east-1:111122223333:key/index"
  }

  assert {
    condition     = length(aws_s3_bucket.index) + length(aws_s3_bucket_notification.data) + length(aws_cloudwatch_event_rule.uploads) == 0
    error_message = "Something was made that this setup does not need."
  }
  assert {
    condition     = jsondecode(aws_sqs_queue_policy.events.policy).Statement[0].Condition.ArnEquals["aws:SourceArn"] == aws_sns_topic_subscription.uploads[0].topic_arn
    error_message = "The topic cannot write to the queue."
  }
  assert {
    condition = {
      for s in jsondecode(aws_iam_role_policy.function["indexer"].policy).Statement : s.Sid => s.Resource
      if contains(["WriteIndex", "Decrypt", "EncryptIndex"], s.Sid)
      } == {
      WriteIndex   = ["arn:aws:s3:::logs/_chunkdex/*"]
      Decrypt      = [var.data_kms_key_arns[0], var.index_kms_key_arn]
      EncryptIndex = [var.index_kms_key_arn]
    }
    error_message = "The indexer may write more than the index, or cannot use the keys."
  }
}

run "refuses_to_overwrite_unasked" {
  command = plan

  variables {
    event_source = "bucket"
  }

  expect_failures = [aws_sqs_queue.events]
}

run "refuses_an_index_around_the_data" {
  command = plan

  variables {
    index_bucket = "logs"
    index_prefix = ""
  }

  expect_failures = [aws_iam_role.function]
}

run "warns_of_an_index_in_the_watched_folder" {
  command = plan

  variables {
    data_prefix                    = ""
    index_bucket                   = "logs"
    event_source                   = "bucket"
    overwrite_bucket_notifications = true
  }

  expect_failures = [check.index_is_not_watched]
}

run "plans_with_a_bucket_and_key_of_the_same_apply" {
  command = plan

  module {
    source = "./tests/same-apply"
  }
}

run "names_a_missing_archive" {
  command = plan

  variables {
    architecture = "arm64"
  }

  expect_failures = [aws_lambda_function.function]
}

run "options_that_are_not_set" {
  command = plan

  assert {
    condition     = aws_lambda_function.function["indexer"].environment[0].variables.CHUNKDEX_DEFINITION == "{}"
    error_message = "An option that is not set would reach the index."
  }
  assert {
    condition     = contains(keys(aws_lambda_function.function["maintainer"].environment[0].variables), "CHUNKDEX_QUEUE")
    error_message = "The maintainer cannot share its work."
  }
}

run "every_option" {
  command = plan

  variables {
    all           = true
    substrings    = ["message"]
    ignore_case   = true
    cluster_by    = ["day", "ts"]
    statistics    = ["status"]
    covering      = [{ name = "by_user", columns = ["user"], include = ["status"], buckets = 4, unsorted = true }]
    data_source   = "folder"
    time          = "ts"
    freshness     = "recent"
    only          = ["*.csv"]
    skip          = ["*.tmp"]
    chunk_rows    = 5000
    chunk_bytes   = 65536
    expected_keys = 1e11
    tune          = { bloom = "all" }
    text = {
      input_format = "csv", delimiter = ";", quote = "none", header = "none", columns = ["a"], encoding = "shift_jis"
      decimal      = "comma", date_order = "dmy", escape = "backslash", "null" = "NULL", pattern = "syslog"
    }
  }

  # A Go test gives the same file to the functions' parser.
  assert {
    condition     = jsondecode(aws_lambda_function.function["indexer"].environment[0].variables.CHUNKDEX_DEFINITION) == jsondecode(file("../every-option.json"))
    error_message = "An option does not reach the indexer."
  }
}
