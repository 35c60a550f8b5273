output "data_url" {
  description = "DATA, as the command line and the SDK take it."
  value       = local.data_url
}

output "index_url" {
  description = "The value for --index or CHUNKDEX_INDEX."
  value       = local.index_url
}

output "queue_url" {
  description = "The value for `chunkdex refresh --queue`."
  value       = aws_sqs_queue.events.url
}

output "dead_letter_queue_url" {
  description = "Where events go after five failures."
  value       = aws_sqs_queue.dead_letters.url
}

output "function_names" {
  description = "The names of the indexer and the maintainer."
  value       = { for function, made in aws_lambda_function.function : function => made.function_name }
}

output "role_arns" {
  description = "The functions' roles, for bucket and key policies that must name them."
  value       = { for function, role in aws_iam_role.function : function => role.arn }
}

output "lookup_policy" {
  description = "A read-only IAM policy, as JSON, for whoever looks things up."
  value       = local.policies["lookup"]
}

output "refresh_policy" {
  description = "An IAM policy, as JSON, for whoever runs refresh (also with --queue), compact or vacuum."
  value       = local.policies["refresh"]
}
