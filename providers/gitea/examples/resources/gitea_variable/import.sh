terraform import gitea_variable.region platform/deploy/region
