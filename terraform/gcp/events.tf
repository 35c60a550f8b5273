resource "google_pubsub_topic" "topic" {
  for_each = toset(["events", "dead-letters"])

  project = var.project
  name    = "${var.name}-${each.key}"
  labels  = var.labels

  depends_on = [google_project_service.api]
}

resource "google_pubsub_topic_iam_member" "publisher" {
  for_each = { events = local.storage_agent, dead-letters = local.pubsub_agent }

  project = var.project
  topic   = google_pubsub_topic.topic[each.key].name
  role    = "roles/pubsub.publisher"
  member  = each.value
}

# Unlike an Eventarc trigger, a notification can keep to a prefix.
resource "google_storage_notification" "data" {
  bucket             = var.data_bucket
  object_name_prefix = local.data_prefix
  topic              = google_pubsub_topic.topic["events"].id
  payload_format     = "NONE"
  # In a versioned bucket, deleting a live object archives it.
  event_types = ["OBJECT_FINALIZE", "OBJECT_DELETE", "OBJECT_ARCHIVE"]

  depends_on = [google_pubsub_topic_iam_member.publisher, google_pubsub_subscription.events]
}

resource "google_pubsub_subscription" "events" {
  project              = var.project
  name                 = "${var.name}-events"
  topic                = google_pubsub_topic.topic["events"].id
  ack_deadline_seconds = var.indexer.timeout_seconds
  labels               = var.labels

  push_config {
    push_endpoint = local.function_urls["indexer"]

    oidc_token {
      service_account_email = google_service_account.account["invoker"].email
      audience              = local.function_urls["indexer"]
    }
  }

  retry_policy {
    minimum_backoff = "10s"
    maximum_backoff = "600s"
  }

  # A push that finds every instance busy counts as an attempt too.
  dead_letter_policy {
    dead_letter_topic     = google_pubsub_topic.topic["dead-letters"].id
    max_delivery_attempts = 20
  }

  expiration_policy {
    ttl = ""
  }

  depends_on = [google_cloud_run_service_iam_member.invoker]
}

# Pub/Sub's own account acknowledges what it moves to the dead letters.
resource "google_pubsub_subscription_iam_member" "dead_lettering" {
  project      = var.project
  subscription = google_pubsub_subscription.events.name
  role         = "roles/pubsub.subscriber"
  member       = local.pubsub_agent
}

# A topic with no subscription keeps nothing.
resource "google_pubsub_subscription" "dead_letters" {
  project = var.project
  name    = "${var.name}-dead-letters"
  topic   = google_pubsub_topic.topic["dead-letters"].id
  labels  = var.labels

  expiration_policy {
    ttl = ""
  }
}

resource "google_cloud_scheduler_job" "maintenance" {
  project          = var.project
  region           = var.region
  name             = "${var.name}-maintenance"
  schedule         = var.maintainer.schedule
  attempt_deadline = "${var.maintainer.timeout_seconds}s"

  http_target {
    http_method = "POST"
    uri         = "${local.function_urls["maintainer"]}/"

    oidc_token {
      service_account_email = google_service_account.account["invoker"].email
      audience              = local.function_urls["maintainer"]
    }
  }

  depends_on = [google_cloud_run_service_iam_member.invoker]
}
