endpoints:
  fixer:
    max_cost_per_day: 20
    webhooks:
      api:
        source_type: github
        # AGENT_LOGIN is the agent's own account at the forge, whose comments must not wake it.
        trusted_actors: {logins: [octocat, AGENT_LOGIN]}
        ignore_actors: [AGENT_LOGIN]
        events: [issues.opened, issue_comment.created]
