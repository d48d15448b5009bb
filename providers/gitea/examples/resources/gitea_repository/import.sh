terraform import gitea_repository.site web/site
