resource "google_service_account" "account" {
  for_each = {
    function = "Reads the data and writes the index"
    invoker  = "Calls the functions for Pub/Sub and Cloud Scheduler"
    builder  = "Builds the functions"
  }

  project     = var.project
  account_id  = "${var.name}-${each.key}"
  description = each.value

  depends_on = [google_project_service.api]
}

locals {
  members = { for account, made in google_service_account.account : account => "serviceAccount:${made.email}" }
}

resource "google_storage_bucket_iam_member" "function_data" {
  bucket = var.data_bucket
  role   = "roles/storage.objectViewer"
  member = local.members["function"]
}

resource "google_storage_bucket_iam_member" "function_index" {
  bucket = local.index_bucket
  role   = "roles/storage.objectUser"
  member = local.members["function"]

  lifecycle {
    precondition {
      condition     = var.index_bucket != var.data_bucket
      error_message = "An index in the data's bucket would let the functions write to the data. Give it another bucket."
    }
  }
}

# The maintainer puts the pieces of large work among the events.
resource "google_pubsub_topic_iam_member" "function" {
  project = var.project
  topic   = google_pubsub_topic.topic["events"].name
  role    = "roles/pubsub.publisher"
  member  = local.members["function"]
}

resource "google_storage_bucket_iam_member" "reader_data" {
  for_each = var.readers

  bucket = var.data_bucket
  role   = "roles/storage.objectViewer"
  member = each.key
}

resource "google_storage_bucket_iam_member" "reader_index" {
  for_each = var.readers

  bucket = local.index_bucket
  role   = "roles/storage.objectViewer"
  member = each.key
}

resource "google_cloud_run_service_iam_member" "invoker" {
  for_each = local.functions

  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.function[each.key].name
  role     = "roles/run.invoker"
  member   = local.members["invoker"]
}

resource "google_service_account_iam_member" "pubsub_tokens" {
  service_account_id = google_service_account.account["invoker"].name
  role               = "roles/iam.serviceAccountTokenCreator"
  member             = local.pubsub_agent
}

resource "google_project_iam_member" "builder" {
  for_each = toset(["roles/logging.logWriter", "roles/artifactregistry.writer"])

  project = var.project
  role    = each.key
  member  = local.members["builder"]
}

# Google copies the archive to a bucket of its own naming, and builds from there.
resource "google_project_iam_member" "builder_sources" {
  project = var.project
  role    = "roles/storage.objectViewer"
  member  = local.members["builder"]

  condition {
    title = "function-sources"
    expression = join(" || ", [
      for prefix in ["gcf-v2-sources-", "gcf-v2-uploads-", "run-sources-", google_storage_bucket.source.name] :
      "resource.name.startsWith(\"projects/_/buckets/${prefix}\")"
    ])
  }
}
