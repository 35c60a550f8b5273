resource "google_monitoring_alert_policy" "queue" {
  for_each = {
    dead-letters = { subscription = google_pubsub_subscription.dead_letters.name, metric = "num_undelivered_messages", above = 0 }
    backlog      = { subscription = google_pubsub_subscription.events.name, metric = "oldest_unacked_message_age", above = 1800 }
  }

  project               = var.project
  display_name          = "${var.name}-${each.key}"
  combiner              = "OR"
  notification_channels = var.notification_channels
  user_labels           = var.labels

  conditions {
    display_name = "${each.value.metric} is above ${each.value.above}"

    condition_threshold {
      filter          = "resource.type = \"pubsub_subscription\" AND resource.labels.subscription_id = \"${each.value.subscription}\" AND metric.type = \"pubsub.googleapis.com/subscription/${each.value.metric}\""
      comparison      = "COMPARISON_GT"
      threshold_value = each.value.above
      duration        = "60s"

      aggregations {
        alignment_period   = "300s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }
}

resource "google_monitoring_alert_policy" "log" {
  project               = var.project
  display_name          = "${var.name}-problems"
  combiner              = "OR"
  notification_channels = var.notification_channels
  user_labels           = var.labels

  conditions {
    display_name = "A function failed, or a file is unreadable, too large or has no key column"

    condition_matched_log {
      filter = "resource.type = \"cloud_run_revision\" AND resource.labels.service_name = (\"${var.name}-indexer\" OR \"${var.name}-maintainer\") AND (severity >= ERROR OR jsonPayload.FilesUnreadable > 0 OR jsonPayload.FilesDeferred > 0 OR jsonPayload.FilesWithoutKeys > 0)"
    }
  }

  alert_strategy {
    notification_rate_limit {
      period = "3600s"
    }
  }

  depends_on = [google_project_service.api]
}
