output "lookup_url" {
  description = "Where the query service answers requests that are signed with SigV4, or null without var.lookup."
  value       = one([for url in aws_lambda_function_url.lookup : url.function_url])
}

output "lookup_role_arn" {
  description = "The query service's role, for bucket and key policies that must name it."
  value       = one([for role in aws_iam_role.lookup : role.arn])
}

output "lookup_caller_policy" {
  description = "An IAM policy, as JSON, for whoever calls lookup_url. It gives no access to the buckets."
  value = one([for function in aws_lambda_function.lookup : jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = "lambda:InvokeFunctionUrl", Resource = function.arn, Condition = { StringEquals = { "lambda:FunctionUrlAuthType" = "AWS_IAM" } } },
      { Effect = "Allow", Action = "lambda:InvokeFunction", Resource = function.arn, Condition = { Bool = { "lambda:InvokedViaFunctionUrl" = "true" } } },
    ]
  })])
}
