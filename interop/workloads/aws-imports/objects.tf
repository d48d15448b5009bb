variable "secret" {
  type      = string
  sensitive = true
}

resource "aws_vpc" "main" {
  cidr_block           = "10.0.0.0/16"
  enable_dns_hostnames = true
  tags                 = { Name = "main" }
}

resource "aws_subnet" "a" {
  vpc_id            = aws_vpc.main.id
  cidr_block        = "10.0.1.0/24"
  availability_zone = "eu-west-1a"
}

resource "aws_internet_gateway" "main" {
  vpc_id = aws_vpc.main.id
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id

  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.main.id
  }
}

resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.main.id

  ingress {
    description = "HTTPS"
    from_port   = 443
    to_port     = 443
    protocol    = "tcp"
    cidr_blocks = ["10.0.0.0/8"]
  }

  egress {
    from_port   = 0
    to_port     = 0
    protocol    = "-1"
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_network_acl" "main" {
  vpc_id = aws_vpc.main.id

  ingress {
    rule_no    = 100
    action     = "allow"
    protocol   = "tcp"
    from_port  = 443
    to_port    = 443
    cidr_block = "10.0.0.0/8"
  }
}

resource "aws_eip" "nat" {
  domain = "vpc"
}

resource "aws_ebs_volume" "data" {
  availability_zone = "eu-west-1a"
  size              = 8
}

resource "aws_launch_template" "web" {
  name          = "web"
  instance_type = "t3.micro"

  metadata_options {
    http_tokens = "required"
  }
}

resource "aws_iam_role" "app" {
  name = "app"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }]
  })
}

resource "aws_iam_policy" "home" {
  name = "home"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["s3:GetObject"], Resource = "arn:aws:s3:::home/$${aws:username}/*" }]
  })
}

resource "aws_iam_role_policy" "logs" {
  name = "logs"
  role = aws_iam_role.app.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "logs:*", Resource = "*" }]
  })
}

resource "aws_iam_user" "deploy" {
  name = "deploy"
}

resource "aws_iam_group" "admins" {
  name = "admins"
}

resource "aws_iam_instance_profile" "app" {
  name = "app"
  role = aws_iam_role.app.name
}

resource "aws_s3_bucket" "assets" {
  bucket = "imported-assets"
}

resource "aws_s3_bucket_versioning" "assets" {
  bucket = aws_s3_bucket.assets.id

  versioning_configuration {
    status = "Enabled"
  }
}

resource "aws_s3_bucket_public_access_block" "assets" {
  bucket            = aws_s3_bucket.assets.id
  block_public_acls = true
}

resource "aws_dynamodb_table" "orders" {
  name         = "imported-orders"
  billing_mode = "PAY_PER_REQUEST"
  hash_key     = "id"

  attribute {
    name = "id"
    type = "S"
  }

  attribute {
    name = "customer"
    type = "S"
  }

  global_secondary_index {
    name            = "by-customer"
    hash_key        = "customer"
    projection_type = "ALL"
  }
}

resource "aws_sns_topic" "alerts" {
  name = "alerts"
}

resource "aws_kms_key" "data" {
  description = "Data"
}

resource "aws_cloudwatch_log_group" "app" {
  name              = "/app"
  retention_in_days = 14
}

resource "aws_cloudwatch_event_rule" "stops" {
  name          = "stops"
  event_pattern = jsonencode({ source = ["aws.ec2"] })
}

resource "aws_ecr_repository" "app" {
  name = "app"
}

resource "aws_route53_zone" "main" {
  name = "example.test"
}

resource "aws_ssm_parameter" "token" {
  name  = "/imported/token"
  type  = "SecureString"
  value = var.secret
}

resource "aws_lb_target_group" "web" {
  name     = "web"
  port     = 80
  protocol = "HTTP"
  vpc_id   = aws_vpc.main.id
}

output "import_ids" {
  value = {
    "aws_vpc.main"                             = aws_vpc.main.id
    "aws_subnet.a"                             = aws_subnet.a.id
    "aws_internet_gateway.main"                = aws_internet_gateway.main.id
    "aws_route_table.public"                   = aws_route_table.public.id
    "aws_security_group.web"                   = aws_security_group.web.id
    "aws_network_acl.main"                     = aws_network_acl.main.id
    "aws_eip.nat"                              = aws_eip.nat.id
    "aws_ebs_volume.data"                      = aws_ebs_volume.data.id
    "aws_launch_template.web"                  = aws_launch_template.web.id
    "aws_iam_role.app"                         = aws_iam_role.app.name
    "aws_iam_policy.home"                      = aws_iam_policy.home.arn
    "aws_iam_role_policy.logs"                 = aws_iam_role_policy.logs.id
    "aws_iam_user.deploy"                      = aws_iam_user.deploy.name
    "aws_iam_group.admins"                     = aws_iam_group.admins.name
    "aws_iam_instance_profile.app"             = aws_iam_instance_profile.app.name
    "aws_s3_bucket.assets"                     = aws_s3_bucket.assets.id
    "aws_s3_bucket_versioning.assets"          = aws_s3_bucket_versioning.assets.id
    "aws_s3_bucket_public_access_block.assets" = aws_s3_bucket_public_access_block.assets.id
    "aws_dynamodb_table.orders"                = aws_dynamodb_table.orders.name
    "aws_sns_topic.alerts"                     = aws_sns_topic.alerts.arn
    "aws_kms_key.data"                         = aws_kms_key.data.id
    "aws_cloudwatch_log_group.app"             = aws_cloudwatch_log_group.app.name
    "aws_cloudwatch_event_rule.stops"          = aws_cloudwatch_event_rule.stops.id
    "aws_ecr_repository.app"                   = aws_ecr_repository.app.name
    "aws_route53_zone.main"                    = aws_route53_zone.main.id
    "aws_ssm_parameter.token"                  = aws_ssm_parameter.token.name
    "aws_lb_target_group.web"                  = aws_lb_target_group.web.arn
  }
}
