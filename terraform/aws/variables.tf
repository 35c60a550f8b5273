variable "name" {
  description = "Starts the name of everything made here. Each deployment in an account needs its own."
  type        = string
  default     = "chunkdex"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,28}[a-z0-9]$", var.name))
    error_message = "The name must be 2 to 30 lower-case letters, digits and hyphens, from a letter to a letter or digit."
  }
}

variable "data_bucket" {
  description = "The existing bucket that holds the files, in the provider's region. It is only read."
  type        = string

  validation {
    condition     = can(regex("^[A-Za-z0-9._-]+$", var.data_bucket))
    error_message = "Give the bucket's name alone, with no s3:// and no folder. The folder goes in data_prefix."
  }
}

variable "data_prefix" {
  description = "The folder to index, with or without the last slash. Empty means the whole bucket."
  type        = string
  default     = ""

  validation {
    condition     = !can(regex("[*?$]", var.data_prefix))
    error_message = "The prefix cannot hold *, ? or $, which IAM would read as a pattern."
  }
}

variable "keys" {
  description = "Columns that get a key index."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for column in var.keys : can(regex("^[^,]+$", column))])
    error_message = "Give one column in each element. Index a column with a comma in its name with `chunkdex create`."
  }
}

variable "tokens" {
  description = "Columns whose text holds ids."
  type        = list(string)
  default     = []

  validation {
    condition     = alltrue([for column in var.tokens : can(regex("^[^,]+$", column))])
    error_message = "Give one column in each element. Index a column with a comma in its name with `chunkdex create`."
  }
}

variable "event_source" {
  description = "How uploads are announced: \"eventbridge\" (the bucket sends events to EventBridge), \"sns\" (it sends them to sns_topic_arn) or \"bucket\" (straight to the queue, which needs overwrite_bucket_notifications)."
  type        = string

  validation {
    condition     = contains(["eventbridge", "sns", "bucket"], var.event_source)
    error_message = "The event source must be \"eventbridge\", \"sns\" or \"bucket\"."
  }
}

variable "overwrite_bucket_notifications" {
  description = "Replace ALL of the data bucket's notification settings with what event_source needs. Destroying the module then clears them."
  type        = bool
  default     = false
}

variable "sns_topic_arn" {
  description = "The existing topic that gets the bucket's events, when event_source is \"sns\"."
  type        = string
  default     = null
}

variable "index_bucket" {
  description = "An existing bucket for the index. By default one is made, so that index writes trigger nothing and the data's lifecycle rules cannot expire them."
  type        = string
  default     = null
}

variable "create_index_bucket" {
  description = "Set this to false if index_bucket comes from a resource of the same apply, since a plan cannot then tell whether it is null."
  type        = bool
  default     = null

  validation {
    condition     = var.create_index_bucket != true
    error_message = "A bucket is made whenever index_bucket is null. Leave this unset, or set it to false."
  }
}

variable "index_prefix" {
  description = "The folder of the index in its bucket. The functions may write and delete anything in it."
  type        = string
  default     = "_chunkdex"

  validation {
    condition     = !can(regex("[*?$]", var.index_prefix))
    error_message = "The prefix cannot hold *, ? or $, which IAM would read as a pattern."
  }
}

variable "force_destroy_index" {
  description = "Let a destroy remove the index bucket made here while it still holds an index."
  type        = bool
  default     = false
}

variable "data_kms_key_arns" {
  description = "KMS keys that encrypt the files."
  type        = list(string)
  default     = []
}

variable "index_kms_key_arn" {
  description = "The KMS key that encrypts the index. It becomes the default key of a bucket made here."
  type        = string
  default     = null
}

variable "archive_dir" {
  description = "Where scripts/build-functions put the archives. By default, dist/ in this checkout."
  type        = string
  default     = null
}

variable "architecture" {
  description = "The functions' processor, \"x86_64\" or \"arm64\", as given to scripts/build-functions."
  type        = string
  default     = "x86_64"

  validation {
    condition     = contains(["x86_64", "arm64"], var.architecture)
    error_message = "The architecture must be \"x86_64\" or \"arm64\"."
  }
}

variable "indexer" {
  description = "The indexer's limits. A batch shares one commit, so larger batches cost less; a window can hold an upload back for 20 seconds on a quiet queue."
  type = object({
    memory_mb            = optional(number, 1769)
    disk_mb              = optional(number, 2048)
    timeout_seconds      = optional(number, 120)
    max_concurrency      = optional(number, 16)
    batch_size           = optional(number, 10)
    batch_window_seconds = optional(number, 0)
  })
  default = {}

  validation {
    condition     = var.indexer.batch_size <= 10 || var.indexer.batch_window_seconds >= 1
    error_message = "Lambda needs a batch_window_seconds of 1 or more for a batch_size above 10."
  }
}

variable "maintainer" {
  description = "The maintainer's schedule and limits. Each run goes on with the listing where the last one stopped."
  type = object({
    schedule        = optional(string, "rate(1 hour)")
    memory_mb       = optional(number, 3008)
    disk_mb         = optional(number, 10240)
    timeout_seconds = optional(number, 900)
  })
  default = {}
}

variable "alarm_actions" {
  description = "ARNs to notify when an alarm fires or clears, such as an SNS topic's."
  type        = list(string)
  default     = []
}

variable "log_retention_days" {
  description = "How long the functions' logs are kept. They name files, never the values in them."
  type        = number
  default     = 30
}

variable "tags" {
  description = "Tags for everything that takes them."
  type        = map(string)
  default     = {}
}
