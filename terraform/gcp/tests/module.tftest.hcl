mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "123456" }
  }
  mock_data "google_storage_project_service_account" {
    defaults = { email_address = "storage@example.iam.gserviceaccount.com" }
  }
  mock_resource "google_service_account" {
    defaults = {
      email = "account@example.iam.gserviceaccount.com"
      name  = "projects/example/serviceAccounts/account@example.iam.gserviceaccount.com"
    }
  }
}

variables {
  project     = "example"
  region      = "europe-west1"
  data_bucket = "logs"
  data_prefix = "app"
  keys        = ["request_id", "user.id"]
  archive_dir = "tests/archives"
}

run "defaults" {
  command = plan

  assert {
    condition     = output.data_url == "gs://logs/app/" && output.index_url == "gs://chunkdex-index-123456/_chunkdex/"
    error_message = "The index is not in a bucket of its own."
  }
  assert {
    condition     = google_storage_notification.data.object_name_prefix == "app/" && contains(google_storage_notification.data.event_types, "OBJECT_ARCHIVE")
    error_message = "The notification strays from the folder, or misses deletes in a versioned bucket."
  }
  assert {
    condition     = google_storage_bucket_iam_member.function_data.role == "roles/storage.objectViewer"
    error_message = "The functions may do more than read the data."
  }
  assert {
    condition     = google_pubsub_subscription.events.dead_letter_policy[0].dead_letter_topic == google_pubsub_subscription.dead_letters.topic
    error_message = "Dead letters would be dropped."
  }
  assert {
    condition     = google_pubsub_topic_iam_member.publisher["dead-letters"].member == "serviceAccount:service-123456@gcp-sa-pubsub.iam.gserviceaccount.com"
    error_message = "Pub/Sub cannot publish dead letters."
  }
  assert {
    condition = alltrue([
      for made in values(google_cloudfunctions2_function.function) :
      made.service_config[0].environment_variables.CHUNKDEX_TIMEOUT == "${made.service_config[0].timeout_seconds}s"
    ])
    error_message = "A function does not know when it will be stopped."
  }
  assert {
    condition     = google_cloudfunctions2_function.function["maintainer"].service_config[0].environment_variables.CHUNKDEX_TEMP_MB == "1228"
    error_message = "A merge's temporary file could take the maintainer's memory."
  }
  assert {
    condition     = time_sleep.builder_grants.create_duration == "60s"
    error_message = "The build does not wait for its grants."
  }
  assert {
    condition     = var.runtime == "go${join("", regex("(?m)^go (\\d+)\\.(\\d+)", file("../../go.mod")))}"
    error_message = "The default runtime is not the Go version of go.mod."
  }
}

run "key_and_readers" {
  command = plan

  variables {
    index_kms_key = "projects/example/locations/europe-west1/keyRings/ring/cryptoKeys/key"
    readers       = ["group:oncall@example.com"]
  }

  assert {
    condition     = google_storage_bucket.index[0].encryption[0].default_kms_key_name == var.index_kms_key
    error_message = "The index is not encrypted with the key."
  }
  assert {
    condition     = google_storage_bucket_iam_member.reader_index["group:oncall@example.com"].role == "roles/storage.objectViewer"
    error_message = "Readers may do more than read the index."
  }
}

run "refuses_an_index_in_the_data_bucket" {
  command = plan

  variables {
    index_bucket = "logs"
  }

  expect_failures = [google_storage_bucket_iam_member.function_index]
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
    archive_dir = "tests"
  }

  expect_failures = [google_storage_bucket_object.source]
}

run "options_that_are_not_set" {
  command = plan

  assert {
    condition     = google_cloudfunctions2_function.function["indexer"].service_config[0].environment_variables.CHUNKDEX_DEFINITION == "{}"
    error_message = "An option that is not set would reach the index."
  }
  assert {
    condition     = contains(keys(google_cloudfunctions2_function.function["maintainer"].service_config[0].environment_variables), "CHUNKDEX_QUEUE")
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
    condition     = jsondecode(google_cloudfunctions2_function.function["indexer"].service_config[0].environment_variables.CHUNKDEX_DEFINITION) == jsondecode(file("../every-option.json"))
    error_message = "An option does not reach the indexer."
  }
}
