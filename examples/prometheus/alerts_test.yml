# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]

tests:
  - name: a restart is not an outage
    interval: 1m
    input_series:
      - {series: 'up{job="switchboard", instance="a"}', values: 1 0 1 1 0x10}
    alert_rule_test:
      - {alertname: SwitchboardDown, eval_time: 2m, exp_alerts: []}
      - alertname: SwitchboardDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: critical, instance: a}
            exp_annotations:
              summary: Switchboard cannot be scraped. If it is down, senders that do not retry are losing deliveries.

  - name: a job that is gone is an outage
    interval: 1m
    input_series:
      - {series: 'up{job="switchboard", instance="a"}', values: 1 1 stale}
    alert_rule_test:
      - {alertname: SwitchboardDown, eval_time: 1m, exp_alerts: []}
      - alertname: SwitchboardDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: critical}
            exp_annotations:
              summary: Switchboard cannot be scraped. If it is down, senders that do not retry are losing deliveries.

  - name: one replica loses the database
    interval: 1m
    input_series:
      - {series: 'switchboard_build_info{job="switchboard", instance="a"}', values: 1x10}
      - {series: 'switchboard_build_info{job="switchboard", instance="b"}', values: 1x10}
      - {series: 'switchboard_quarantined_events{job="switchboard", instance="a"}', values: 0x10}
      - {series: 'switchboard_quarantined_events{job="switchboard", instance="b"}', values: 0 0 0 stale}
    alert_rule_test:
      - {alertname: SwitchboardDatabaseAway, eval_time: 4m, exp_alerts: []}
      - alertname: SwitchboardDatabaseAway
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: critical, instance: b}
            exp_annotations:
              summary: The database does not answer b. Run 'switchboard doctor'.

  - name: a part of health fails
    interval: 1m
    input_series:
      - {series: 'switchboard_healthy{job="switchboard", instance="a", part="integrity"}', values: 1 1 0x5}
      - {series: 'switchboard_healthy{job="switchboard", instance="a", part="loops"}', values: 1x7}
    alert_rule_test:
      - {alertname: SwitchboardUnhealthy, eval_time: 2m, exp_alerts: []}
      - alertname: SwitchboardUnhealthy
        eval_time: 4m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: critical, instance: a, part: integrity}
            exp_annotations:
              summary: a fails its check of integrity. Run 'switchboard doctor'.

  - name: one loop stops while another goes on
    interval: 10m
    input_series:
      - {series: 'switchboard_loop_last_success_timestamp_seconds{job="switchboard", loop="prune"}', values: 0+600x5}
      - {series: 'switchboard_loop_last_success_timestamp_seconds{job="switchboard", loop="recover deliveries"}', values: 0x5}
    alert_rule_test:
      - {alertname: SwitchboardLoopBehind, eval_time: 30m, exp_alerts: []}
      - alertname: SwitchboardLoopBehind
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, loop: recover deliveries}
            exp_annotations:
              summary: The loop 'recover deliveries' has not run to its end for half an hour. The server's log has the cause.

  - name: the first failure to store counts, and so do later ones
    interval: 1m
    input_series:
      - {series: 'switchboard_webhook_deliveries_total{job="switchboard", provider="github", verdict="accepted"}', values: 1+1x60}
      - {series: 'switchboard_webhook_deliveries_total{job="switchboard", provider="github", verdict="unavailable"}', values: _x5 1x34 2x20}
    alert_rule_test:
      - {alertname: SwitchboardCannotStore, eval_time: 4m, exp_alerts: []}
      - alertname: SwitchboardCannotStore
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: critical}
            exp_annotations:
              summary: Deliveries could not be stored. Check the disk, the database and the log, and then redeliver them.
      - {alertname: SwitchboardCannotStore, eval_time: 30m, exp_alerts: []}
      - alertname: SwitchboardCannotStore
        eval_time: 41m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: critical}
            exp_annotations:
              summary: Deliveries could not be stored. Check the disk, the database and the log, and then redeliver them.

  - name: refusals count, but not for unknown URLs or after a gap in the scrapes
    interval: 1m
    input_series:
      - {series: 'switchboard_webhook_deliveries_total{job="switchboard", provider="unknown", verdict="not_found"}', values: 1+9x90}
      - {series: 'switchboard_webhook_deliveries_total{job="switchboard", provider="github", verdict="unauthorized"}', values: _x5 1x20 _x30 1x10 2x20}
    alert_rule_test:
      - {alertname: SwitchboardRefusesDeliveries, eval_time: 4m, exp_alerts: []}
      - alertname: SwitchboardRefusesDeliveries
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, provider: github, verdict: unauthorized}
            exp_annotations:
              summary: Deliveries from github were refused as unauthorized. 'switchboard event list' says why.
      - {alertname: SwitchboardRefusesDeliveries, eval_time: 60m, exp_alerts: []}
      - alertname: SwitchboardRefusesDeliveries
        eval_time: 70m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, provider: github, verdict: unauthorized}
            exp_annotations:
              summary: Deliveries from github were refused as unauthorized. 'switchboard event list' says why.

  - name: replicas report one waiting queue once
    interval: 1m
    input_series:
      - {series: 'switchboard_queue_oldest_pending_seconds{job="switchboard", instance="a", queue="inbox"}', values: 0+60x70}
      - {series: 'switchboard_queue_oldest_pending_seconds{job="switchboard", instance="b", queue="inbox"}', values: 0+60x70}
    alert_rule_test:
      - {alertname: SwitchboardWorkWaits, eval_time: 59m, exp_alerts: []}
      - alertname: SwitchboardWorkWaits
        eval_time: 70m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, queue: inbox}
            exp_annotations:
              summary: A todo in inbox has waited for over an hour. Check its worker.

  - name: work that dies counts, unless its endpoint was revoked
    interval: 1m
    input_series:
      - {series: 'switchboard_todo_dead_letters_total{job="switchboard", cause="endpoint_revoked"}', values: 0+1x20}
      - {series: 'switchboard_todo_dead_letters_total{job="switchboard", cause="attempts_exhausted"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: SwitchboardDeadLetters, eval_time: 9m, exp_alerts: []}
      - alertname: SwitchboardDeadLetters
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, cause: attempts_exhausted}
            exp_annotations:
              summary: Work died as attempts_exhausted. See 'switchboard todo list --state dead_letter'.

  - name: a disabled hook counts, unless its owner did it
    interval: 1m
    input_series:
      - {series: 'switchboard_notify_hooks_disabled_total{job="switchboard", reason="operator"}', values: 0+1x20}
      - {series: 'switchboard_notify_hooks_disabled_total{job="switchboard", reason="gone"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: SwitchboardHookDisabled, eval_time: 9m, exp_alerts: []}
      - alertname: SwitchboardHookDisabled
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, reason: gone}
            exp_annotations:
              summary: A notify hook was disabled as gone, so its agent is not woken. See 'switchboard hook list'.

  - name: a message that is given up on counts, and a retry does not
    interval: 1m
    input_series:
      - {series: 'switchboard_notifications_total{job="switchboard", kind="ntfy", outcome="retry"}', values: 0+1x20}
      - {series: 'switchboard_notifications_total{job="switchboard", kind="ntfy", outcome="undeliverable"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: SwitchboardAlertsUndeliverable, eval_time: 9m, exp_alerts: []}
      - alertname: SwitchboardAlertsUndeliverable
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, kind: ntfy}
            exp_annotations:
              summary: A message could not be sent to ntfy, so an owner was not told. See 'switchboard sink list'.

  - name: a rule faults
    interval: 1m
    input_series:
      - {series: 'switchboard_routing_decisions_total{job="switchboard", stage="fault"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: SwitchboardRuleFaults, eval_time: 9m, exp_alerts: []}
      - alertname: SwitchboardRuleFaults
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning}
            exp_annotations:
              summary: A routing rule failed on a delivery. See 'switchboard event list'.

  - name: ingest turns slow
    interval: 1m
    input_series:
      - {series: 'switchboard_ingest_duration_seconds_bucket{job="switchboard", le="1.024"}', values: 0+10x20 200x20}
      - {series: 'switchboard_ingest_duration_seconds_bucket{job="switchboard", le="4.096"}', values: 0+10x41}
      - {series: 'switchboard_ingest_duration_seconds_bucket{job="switchboard", le="+Inf"}', values: 0+10x41}
    alert_rule_test:
      - {alertname: SwitchboardIngestSlow, eval_time: 20m, exp_alerts: []}
      - alertname: SwitchboardIngestSlow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning}
            exp_annotations:
              summary: One delivery in ten takes over 2 s to store, and senders may give up. Check the disk and the database.

  - name: a subject reaches its cap
    interval: 1m
    input_series:
      - {series: 'switchboard_subjects_capped_total{job="switchboard"}', values: 0x5 1x30}
    alert_rule_test:
      - {alertname: SwitchboardSubjectCapped, eval_time: 4m, exp_alerts: []}
      - alertname: SwitchboardSubjectCapped
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning}
            exp_annotations:
              summary: A subject reached its hourly cap, so an agent may be answering itself. See 'switchboard status'.

  - name: an endpoint spends its budget
    interval: 1m
    input_series:
      - {series: 'switchboard_budgets_reached_total{job="switchboard"}', values: 0x5 1x30}
    alert_rule_test:
      - {alertname: SwitchboardBudgetReached, eval_time: 4m, exp_alerts: []}
      - alertname: SwitchboardBudgetReached
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning}
            exp_annotations:
              summary: An endpoint spent its daily budget, so its work waits. See 'switchboard status'.

  - name: room runs low
    interval: 1m
    input_series:
      - {series: 'switchboard_storage_bytes{job="switchboard", instance="a", person="owner"}', values: 79x5 80x10}
      - {series: 'switchboard_storage_limit_bytes{job="switchboard", instance="a"}', values: 100x15}
      - {series: 'switchboard_disk_free_bytes{job="switchboard", instance="a"}', values: 40x5 39x10}
      - {series: 'switchboard_disk_reserve_bytes{job="switchboard", instance="a"}', values: 10x15}
    alert_rule_test:
      - {alertname: SwitchboardStorageLow, eval_time: 5m, exp_alerts: []}
      - {alertname: SwitchboardDiskLow, eval_time: 8m, exp_alerts: []}
      - alertname: SwitchboardStorageLow
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, person: owner}
            exp_annotations:
              summary: owner is near the storage limit, where deliveries are refused. See 'switchboard prune'.
      - alertname: SwitchboardDiskLow
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: switchboard, severity: warning, instance: a}
            exp_annotations:
              summary: The disk of a is near its reserve, where deliveries are refused. Run 'switchboard doctor'.
