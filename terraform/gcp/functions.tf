locals {
  archive = "${coalesce(var.archive_dir, "${path.module}/../../dist")}/gcs.zip"
  functions = {
    indexer    = merge(var.indexer, { entry_point = "Index", merges_at_once = 2 })
    maintainer = merge(var.maintainer, { entry_point = "Maintain", merges_at_once = 1, max_instances = 1, concurrency = 1 })
  }
  function_urls = { for function, made in google_cloudfunctions2_function.function : function => made.service_config[0].uri }
}

resource "google_storage_bucket" "source" {
  project                     = var.project
  name                        = "${var.name}-source-${data.google_project.current.number}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = true
  labels                      = var.labels
}

resource "google_storage_bucket_object" "source" {
  bucket = google_storage_bucket.source.name
  # A new name is what makes the functions build again.
  name   = "gcs-${try(filesha256(local.archive), "missing")}.zip"
  source = local.archive

  lifecycle {
    precondition {
      condition     = fileexists(local.archive)
      error_message = "${local.archive} is missing. Run `scripts/build-functions gcp`, or set archive_dir."
    }
  }
}

# New grants take time to spread, and a build that starts at once cannot fetch its source.
resource "time_sleep" "builder_grants" {
  create_duration = "60s"
  triggers        = { builder = local.members["builder"] }

  depends_on = [google_project_iam_member.builder, google_project_iam_member.builder_sources]
}

resource "google_cloudfunctions2_function" "function" {
  for_each = local.functions

  project  = var.project
  location = var.region
  name     = "${var.name}-${each.key}"
  labels   = var.labels

  build_config {
    runtime         = var.runtime
    entry_point     = each.value.entry_point
    service_account = google_service_account.account["builder"].name

    source {
      storage_source {
        bucket = google_storage_bucket.source.name
        object = google_storage_bucket_object.source.name
      }
    }
  }

  service_config {
    service_account_email            = google_service_account.account["function"].email
    ingress_settings                 = "ALLOW_INTERNAL_ONLY"
    available_memory                 = "${each.value.memory_mb}Mi"
    available_cpu                    = tostring(each.value.cpus)
    timeout_seconds                  = each.value.timeout_seconds
    max_instance_count               = each.value.max_instances
    max_instance_request_concurrency = each.value.concurrency

    environment_variables = merge(local.index_settings, each.key == "maintainer" ? { CHUNKDEX_QUEUE = google_pubsub_topic.topic["events"].id } : {}, {
      CHUNKDEX_TIMEOUT = "${each.value.timeout_seconds}s"
      # Temporary files count as memory here, so they and the heap each get a share.
      GOMEMLIMIT       = "${floor(each.value.memory_mb * 0.6)}MiB"
      CHUNKDEX_TEMP_MB = tostring(floor(each.value.memory_mb * 0.3 / each.value.merges_at_once))
    })
  }

  depends_on = [
    time_sleep.builder_grants,
    google_storage_bucket_iam_member.function_data,
    google_storage_bucket_iam_member.function_index,
  ]
}
