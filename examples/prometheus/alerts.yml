# Alerts for the operator of a Switchboard server, scraped as the job "switchboard".
# Send them somewhere other than that server, which cannot say that it is down.
groups:
  - name: switchboard
    rules:
      - alert: SwitchboardDown
        expr: up{job="switchboard"} == 0 or absent(up{job="switchboard"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Switchboard cannot be scraped. If it is down, senders that do not retry are losing deliveries.

      # This gauge is queried at each scrape, and left out if that fails.
      - alert: SwitchboardDatabaseAway
        expr: switchboard_build_info unless on (job, instance) switchboard_quarantined_events
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The database does not answer {{ $labels.instance }}. Run 'switchboard doctor'.

      # SwitchboardDatabaseAway covers the part "connection".
      - alert: SwitchboardUnhealthy
        expr: switchboard_healthy{part!="connection"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} fails its check of {{ $labels.part }}. Run 'switchboard doctor'."

      # This also covers the loops that /healthz leaves out. The rarest runs every 10 minutes.
      - alert: SwitchboardLoopBehind
        expr: time() - switchboard_loop_last_success_timestamp_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: The loop '{{ $labels.loop }}' has not run to its end for half an hour. The server's log has the cause.

      # A verdict's series starts with its first delivery, which increase() misses.
      # The second half of this rule, and of the next, catches that one.
      - alert: SwitchboardCannotStore
        expr: |
          sum by (job) (
            increase(switchboard_webhook_deliveries_total{verdict=~"unavailable|internal"}[15m]) > 0
            or (switchboard_webhook_deliveries_total{verdict=~"unavailable|internal"}
                unless last_over_time(switchboard_webhook_deliveries_total[1d] offset 15m))
          )
        labels: {severity: critical}
        annotations:
          summary: Deliveries could not be stored. Check the disk, the database and the log, and then redeliver them.

      - alert: SwitchboardRefusesDeliveries
        expr: |
          sum by (job, provider, verdict) (
            increase(switchboard_webhook_deliveries_total{verdict=~"unauthorized|too_large|rate_limited"}[15m]) > 0
            or (switchboard_webhook_deliveries_total{verdict=~"unauthorized|too_large|rate_limited"}
                unless last_over_time(switchboard_webhook_deliveries_total[1d] offset 15m))
          )
        labels: {severity: warning}
        annotations:
          summary: Deliveries from {{ $labels.provider }} were refused as {{ $labels.verdict }}. 'switchboard event list' says why.

      # Every replica reports the same value. Leave out, or allow more for, a
      # queue whose endpoint works in shifts.
      - alert: SwitchboardWorkWaits
        expr: max by (job, queue) (switchboard_queue_oldest_pending_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A todo in {{ $labels.queue }} has waited for over an hour. Check its worker.

      - alert: SwitchboardDeadLetters
        expr: sum by (job, cause) (increase(switchboard_todo_dead_letters_total{cause!="endpoint_revoked"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Work died as {{ $labels.cause }}. See 'switchboard todo list --state dead_letter'.

      - alert: SwitchboardSubjectCapped
        expr: sum by (job) (increase(switchboard_subjects_capped_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A subject reached its hourly cap, so an agent may be answering itself. See 'switchboard status'.

      - alert: SwitchboardBudgetReached
        expr: sum by (job) (increase(switchboard_budgets_reached_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: An endpoint spent its daily budget, so its work waits. See 'switchboard status'.

      - alert: SwitchboardStorageLow
        expr: max by (job, person) (switchboard_storage_bytes / ignoring (person) group_left switchboard_storage_limit_bytes) >= 0.8
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.person }} is near the storage limit, where deliveries are refused. See 'switchboard prune'."

      - alert: SwitchboardDiskLow
        expr: switchboard_disk_free_bytes < 4 * switchboard_disk_reserve_bytes
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} is near its reserve, where deliveries are refused. Run 'switchboard doctor'.

      - alert: SwitchboardHookDisabled
        expr: sum by (job, reason) (increase(switchboard_notify_hooks_disabled_total{reason!="operator"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A notify hook was disabled as {{ $labels.reason }}, so its agent is not woken. See 'switchboard hook list'.

      - alert: SwitchboardAlertsUndeliverable
        expr: sum by (job, kind) (increase(switchboard_notifications_total{outcome="undeliverable"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A message could not be sent to {{ $labels.kind }}, so an owner was not told. See 'switchboard sink list'.

      - alert: SwitchboardRuleFaults
        expr: sum by (job) (increase(switchboard_routing_decisions_total{stage="fault"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A routing rule failed on a delivery. See 'switchboard event list'.

      - alert: SwitchboardIngestSlow
        expr: histogram_quantile(0.9, sum by (job, le) (rate(switchboard_ingest_duration_seconds_bucket[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One delivery in ten takes over 2 s to store, and senders may give up. Check the disk and the database.
