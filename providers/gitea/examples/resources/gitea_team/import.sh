terraform import gitea_team.writers 7
