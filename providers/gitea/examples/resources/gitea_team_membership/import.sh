terraform import gitea_team_membership.me 7/admin
