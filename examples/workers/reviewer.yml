# A GitHub Actions workflow that works the queue every 15 minutes. It expects
# switchboard in the repository's bin/, and the prompt as review.md.
#
# The job's log shows titles and the agent's output, so use a private repository.
# A failed job does not delay the next, so give the endpoint --max-claims-per-hour.
on:
  schedule: [{cron: "*/15 * * * *"}]
concurrency: reviewer
permissions: {contents: read}
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: npm install --global @agentclientprotocol/claude-agent-acp
      # --grace 0 gives the todo back if the job is canceled.
      - run: exec bin/switchboard work --drain --grace 0 --acp --prompt review.md -- claude-agent-acp
        env:
          SWITCHBOARD_MCP_URL: ${{ vars.SWITCHBOARD_MCP_URL }}
          SWITCHBOARD_TOKEN: ${{ secrets.SWITCHBOARD_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
