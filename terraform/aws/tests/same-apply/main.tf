# The index's bucket and key are unknown until apply, as they are when made beside the module.
resource "terraform_data" "later" {
  input = "made-later"
}

module "chunkdex" {
  source = "../.."

  data_bucket  = "logs"
  archive_dir  = "tests/archives"
  event_source = "eventbridge"

  index_bucket        = terraform_data.later.output
  create_index_bucket = false
  index_kms_key_arn   = terraform_data.later.output
}
