# The options of `chunkdex create`, but for keys and tokens. Both modules have the same file.
# They are applied when a function starts. Taking one away here removes nothing from the index.

variable "all" {
  description = "Make one index of the tokens of every column."
  type        = bool
  default     = false
}

variable "substrings" {
  description = "Columns that get an index for --contains, LIKE and ILIKE."
  type        = list(string)
  default     = []
}

variable "ignore_case" {
  description = "Let new key and token indexes serve lookups that ignore case too."
  type        = bool
  default     = false
}

variable "cluster_by" {
  description = "The columns that files are sorted on, for a clustered index."
  type        = list(string)
  default     = []
}

variable "statistics" {
  description = "Columns that get histograms and distinct counts."
  type        = list(string)
  default     = []
}

variable "covering" {
  description = "Covering indexes. Each is bucketed and sorted on its columns, and copies the included ones too."
  type = list(object({
    name     = string
    columns  = list(string)
    include  = optional(list(string))
    buckets  = optional(number)
    unsorted = optional(bool)
  }))
  default = []
}

variable "data_source" {
  description = "What --source sets, a name that Terraform keeps for itself: \"auto\", \"folder\", \"delta\", \"iceberg\" or \"hudi\"."
  type        = string
  default     = null

  validation {
    condition     = contains(["auto", "folder", "delta", "iceberg", "hudi"], coalesce(var.data_source, "auto"))
    error_message = "The source must be \"auto\", \"folder\", \"delta\", \"iceberg\" or \"hudi\"."
  }
}

variable "time" {
  description = "The column that --since and --until mean."
  type        = string
  default     = null
}

variable "freshness" {
  description = "How much of the folder a lookup lists by default: \"full\", or \"recent\" for the parts that are being written."
  type        = string
  default     = null

  validation {
    condition     = contains(["full", "recent"], coalesce(var.freshness, "full"))
    error_message = "The freshness must be \"full\" or \"recent\"."
  }
}

variable "only" {
  description = "Take only the files that match one of these globs. An empty string first clears those that are stored."
  type        = list(string)
  default     = []
}

variable "skip" {
  description = "Leave out the files that match one of these globs. An empty string first clears those that are stored."
  type        = list(string)
  default     = []
}

variable "chunk_rows" {
  description = "About how many rows a chunk has."
  type        = number
  default     = null
}

variable "chunk_bytes" {
  description = "About how many bytes a chunk of text has."
  type        = number
  default     = null
}

variable "expected_keys" {
  description = "The number of keys for which the width of hashes is chosen."
  type        = number
  default     = null
}

variable "tune" {
  description = "The segment writer's options, as --tune takes them."
  type        = map(string)
  default     = {}
}

variable "text" {
  description = "How to read text files that are ambiguous, as the flags of these names say. Changing one has every file scanned again."
  type = object({
    input_format = optional(string)
    delimiter    = optional(string)
    quote        = optional(string)
    header       = optional(string)
    columns      = optional(list(string))
    encoding     = optional(string)
    decimal      = optional(string)
    date_order   = optional(string)
    escape       = optional(string)
    null         = optional(string)
    pattern      = optional(string)
  })
  default = {}
}

variable "keep_all_versions" {
  description = "Keep every version for seven days. Otherwise those over six hours old are thinned, which takes a fraction of the space."
  type        = bool
  default     = false
}

locals {
  options = {
    all           = var.all
    substrings    = var.substrings
    ignore_case   = var.ignore_case
    cluster_by    = var.cluster_by
    statistics    = var.statistics
    covering      = [for index in var.covering : { for name, value in index : name => value if value != null }]
    source        = var.data_source
    time          = var.time
    freshness     = var.freshness
    only          = var.only
    skip          = var.skip
    chunk_rows    = var.chunk_rows
    chunk_bytes   = var.chunk_bytes
    expected_keys = var.expected_keys
    tune          = var.tune
    text          = { for name, value in var.text : name => value if value != null }
  }

  # What both functions are told of the index. Options that are not set are left out, since Lambda allows 4 KB in all.
  index_settings = {
    CHUNKDEX_DATA       = local.data_url
    CHUNKDEX_INDEX      = local.index_url
    CHUNKDEX_KEYS       = join(",", var.keys)
    CHUNKDEX_TOKENS     = join(",", var.tokens)
    CHUNKDEX_DEFINITION = jsonencode({ for name, value in local.options : name => value if !contains(["null", "false", "[]", "{}"], jsonencode(value)) })
    CHUNKDEX_HISTORY    = var.keep_all_versions ? "all" : "thin"
  }
}
