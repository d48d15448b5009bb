terraform import gitea_token.ci admin/4
