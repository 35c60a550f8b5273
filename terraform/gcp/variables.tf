variable "name" {
  description = "Starts the name of everything made here. Each deployment in a project needs its own."
  type        = string
  default     = "chunkdex"

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,19}[a-z0-9]$", var.name))
    error_message = "The name must be 2 to 21 lower-case letters, digits and hyphens, from a letter to a letter or digit."
  }
}

variable "project" {
  description = "The id of the project that holds the data bucket, and everything made here."
  type        = string
}

variable "region" {
  description = "Where the functions run and the index is kept. Choose the data's region."
  type        = string
}

variable "data_bucket" {
  description = "The existing bucket that holds the files. It is only read, and gains one notification beside any that it has."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9._-]+$", var.data_bucket))
    error_message = "Give the bucket's name alone, with no gs:// and no folder. The folder goes in data_prefix."
  }
}

variable "data_prefix" {
  description = "The folder to index, with or without the last slash. Empty means the whole bucket."
  type        = string
  default     = ""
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

variable "index_bucket" {
  description = "An existing bucket for the index, other than the data's. The functions may write and delete anything in it. By default one is made."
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
  description = "The folder of the index in its bucket."
  type        = string
  default     = "_chunkdex"
}

variable "force_destroy_index" {
  description = "Let a destroy remove the index bucket made here while it still holds an index."
  type        = bool
  default     = false
}

variable "use_index_kms_key" {
  description = "Set this to true if index_kms_key comes from a resource of the same apply, since a plan cannot then tell whether it is null."
  type        = bool
  default     = false
}

variable "index_kms_key" {
  description = "The id of a Cloud KMS key in the region, to encrypt an index bucket made here."
  type        = string
  default     = null
}

variable "readers" {
  description = "IAM members, such as \"group:oncall@example.com\", who may read the data bucket and the index, and so look things up."
  type        = set(string)
  default     = []
}

variable "archive_dir" {
  description = "Where scripts/build-functions put gcs.zip. By default, dist/ in this checkout."
  type        = string
  default     = null
}

variable "runtime" {
  description = "The Go runtime that builds the archive. It cannot be older than the go line of go.mod."
  type        = string
  default     = "go126"
}

variable "indexer" {
  description = "The indexer's limits. Events that reach one instance together share a commit."
  type = object({
    memory_mb       = optional(number, 2048)
    cpus            = optional(number, 1)
    timeout_seconds = optional(number, 300)
    max_instances   = optional(number, 8)
    concurrency     = optional(number, 32)
  })
  default = {}

  validation {
    condition     = var.indexer.timeout_seconds >= 10 && var.indexer.timeout_seconds <= 600
    error_message = "The timeout must be 10 to 600 seconds, since that is how long Pub/Sub can wait for an answer."
  }
}

variable "maintainer" {
  description = "The maintainer's schedule and limits. Each run lists the whole folder."
  type = object({
    schedule        = optional(string, "17 * * * *")
    memory_mb       = optional(number, 4096)
    cpus            = optional(number, 2)
    timeout_seconds = optional(number, 1800)
  })
  default = {}

  validation {
    condition     = var.maintainer.timeout_seconds >= 15 && var.maintainer.timeout_seconds <= 1800
    error_message = "The timeout must be 15 to 1800 seconds, since that is how long Cloud Scheduler can wait for an answer."
  }
}

variable "notification_channels" {
  description = "Ids of the Cloud Monitoring channels to alert."
  type        = list(string)
  default     = []
}

variable "labels" {
  description = "Labels for everything that takes them."
  type        = map(string)
  default     = {}
}
