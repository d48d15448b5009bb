terraform import gitea_webhook.chat builds/app/2
