connections:
  github: {kind: github, account_key: "https://github.com", secret: {env: GITHUB_TOKEN}}
endpoints:
  reviewer:
    verbs: [work, forge]
    webhooks:
      api:
        source_type: github
        forge: {connection: github, repo: acme/api}
        trusted_actors: {logins: [octocat]}
        events: [pull_request.opened, issue_comment.created]
