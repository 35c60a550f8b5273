variable "lookup" {
  description = "Set this, even to {}, for a function URL that answers queries over HTTP. max_concurrency reserves that many of the account's executions; -1 reserves none and sets no bound."
  type = object({
    memory_mb             = optional(number, 1769)
    max_concurrency       = optional(number, -1)
    max_rows              = optional(number, 50000)
    max_scan_mb           = optional(number, 1024)
    max_seconds           = optional(number, 60)
    max_staleness_seconds = optional(number, 0)
  })
  default = null

  validation {
    condition     = var.lookup == null ? true : var.lookup.max_seconds >= 1 && var.lookup.max_seconds <= 895
    error_message = "max_seconds must be from 1 to 895, since a function stops after 900."
  }
  validation {
    condition     = var.lookup == null ? true : var.lookup.max_rows >= 1 && var.lookup.max_scan_mb >= 0 && var.lookup.max_staleness_seconds >= 0
    error_message = "max_rows must be 1 or more, and max_scan_mb and max_staleness_seconds cannot be negative."
  }
}
