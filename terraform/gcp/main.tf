resource "google_project_service" "api" {
  for_each = toset([
    "artifactregistry", "cloudbuild", "cloudfunctions", "cloudscheduler", "iam", "logging", "monitoring", "pubsub", "run",
  ])

  project            = var.project
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}

data "google_project" "current" {
  project_id = var.project
}

data "google_storage_project_service_account" "storage" {
  project = var.project
}

locals {
  # A prefix is a folder: "log" never takes in "logs2/".
  data_prefix  = trim(var.data_prefix, "/") == "" ? "" : "${trim(var.data_prefix, "/")}/"
  index_prefix = trim(var.index_prefix, "/") == "" ? "" : "${trim(var.index_prefix, "/")}/"

  create_index_bucket = var.create_index_bucket == null ? var.index_bucket == null : var.create_index_bucket

  index_bucket = local.create_index_bucket ? google_storage_bucket.index[0].name : var.index_bucket
  data_url     = "gs://${var.data_bucket}/${replace(replace(urlencode(local.data_prefix), "%2F", "/"), "+", "%20")}"
  index_url    = "gs://${local.index_bucket}/${replace(replace(urlencode(local.index_prefix), "%2F", "/"), "+", "%20")}"

  storage_agent = "serviceAccount:${data.google_storage_project_service_account.storage.email_address}"
  pubsub_agent  = time_sleep.pubsub_agent.triggers.member
}

# Google makes Pub/Sub's account as the service is enabled and used, and refuses it a role until then.
resource "time_sleep" "pubsub_agent" {
  create_duration = "60s"
  triggers        = { member = "serviceAccount:service-${data.google_project.current.number}@gcp-sa-pubsub.iam.gserviceaccount.com" }

  depends_on = [google_pubsub_topic.topic]
}

resource "google_storage_bucket" "index" {
  count = local.create_index_bucket ? 1 : 0

  project                     = var.project
  name                        = "${var.name}-index-${data.google_project.current.number}"
  location                    = var.region
  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"
  force_destroy               = var.force_destroy_index
  labels                      = var.labels

  # What `chunkdex purge` removes must be gone.
  soft_delete_policy {
    retention_duration_seconds = 0
  }

  dynamic "encryption" {
    for_each = google_kms_crypto_key_iam_member.index

    content {
      default_kms_key_name = encryption.value.crypto_key_id
    }
  }
}

resource "google_kms_crypto_key_iam_member" "index" {
  count = var.use_index_kms_key ? 1 : (var.index_kms_key == null ? 0 : 1)

  crypto_key_id = var.index_kms_key
  role          = "roles/cloudkms.cryptoKeyEncrypterDecrypter"
  member        = local.storage_agent
}
