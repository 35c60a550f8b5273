# LocalStack, for localstack/deploy.
name: chunkdex
services:
  localstack:
    image: ${LOCALSTACK_IMAGE:-localstack/localstack:4.12}
    ports:
      - 127.0.0.1:4566:4566
    environment:
      SERVICES: cloudwatch,events,iam,lambda,logs,s3,sqs,sts
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:-}
    volumes:
      # LocalStack runs each function in a container of its own.
      - /var/run/docker.sock:/var/run/docker.sock
