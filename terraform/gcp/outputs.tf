output "data_url" {
  description = "DATA, as the command line and the SDK take it."
  value       = local.data_url
}

output "index_url" {
  description = "The value for --index or CHUNKDEX_INDEX."
  value       = local.index_url
}

output "dead_letter_subscription" {
  description = "Where events go when they keep failing."
  value       = google_pubsub_subscription.dead_letters.id
}

output "function_urls" {
  description = "The addresses of the indexer and the maintainer."
  value       = local.function_urls
}

output "service_account" {
  description = "The account that the functions run as."
  value       = google_service_account.account["function"].email
}
