terraform import gitea_organization.acme acme
