terraform import gitea_label.bug support/tickets/3
