# Alert rules for literelay. docs/monitoring.md describes the metrics.
groups:
  - name: literelay
    rules:
      - alert: LiterelayDown
        expr: up{job="literelay"} == 0 or literelay_database_up == 0 or literelay_relay_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The relay is stopped or stuck, or cannot read its database.
          description: Read the relay's log, and run `literelay doctor`.

      - alert: LiterelayOutcomeUnknown
        expr: literelay_unknown_rows > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} rows may or may not have taken effect in Paddle."
          description: Open the dashboard. Each row's page says what to look for.

      - alert: LiterelayRowsFailed
        expr: literelay_rows{status="failed"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} rows for {{ $labels.destination }} have failed."
          description: Remove the cause and retry them, or discard them.

      - alert: LiterelayCredentialsRejected
        expr: literelay_held{kind="credentials"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The credentials for {{ $labels.destination }} are missing or were rejected."
          description: Put them right. The rows wait, and spend no attempts.

      - alert: LiterelayBacklogOld
        expr: literelay_lag_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "A row has been due for {{ $value | humanizeDuration }}."
          description: Run `literelay status`, and look for a hold or a missing relay.

      - alert: LiterelayHeldForLong
        expr: literelay_held{kind=~"paused|outage"} == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} has been held for an hour ({{ $labels.kind }})."
          description: Resume it, or see why it is down.

      - alert: LiterelayHookFails
        expr: literelay_failing_hook_rows > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The hook fails for {{ $value }} rows."
          description: Mend the hook or what it writes to. The rows are not sent again.

      - alert: LiterelayNoRoute
        expr: literelay_unrouted_operations > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} operations have no route."
          description: Add a route and restart the relay, or discard the rows.
