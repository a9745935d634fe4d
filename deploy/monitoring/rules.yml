# What no rack can report about itself. Alerts about frames and phones come from the racks, through the bridge.
# kind="infrastructure" pages in alertmanager.yml, and kind="upkeep" does not.
groups:
  - name: jankd-figures
    rules:
      - record: app:jankd_frames_missed:ratio_rate5m
        expr: >
          sum by (app) (rate(jankd_frames_missed_total[5m]))
          / (sum by (app) (rate(jankd_frames_judged_total[5m])) > 0)
      - record: app_le:jankd_frame_time_seconds_bucket:rate5m
        expr: sum by (app, le) (rate(jankd_frame_time_seconds_bucket[5m]))

  - name: jankd-racks
    rules:
      - alert: JankdRackSilent
        expr: max by (rack) (jankd_rack_up) == 0
        for: 2m
        labels: {kind: infrastructure}
        annotations:
          summary: "Rack {{ $labels.rack }} is offline or has stopped reporting"
          description: "Check its power, network and jankd. If it is retired: jankctl forget --rack {{ $labels.rack }}"
      - alert: JankdRackBacklog
        expr: max by (rack) (jankd_rack_outbox_oldest_seconds) > 600
        for: 5m
        labels: {kind: infrastructure}
        annotations:
          summary: "Messages have waited on rack {{ $labels.rack }} for {{ $value | humanizeDuration }}"
          description: "jankctl racks says what holds them up."
      - alert: JankdRackDroppingMessages
        expr: sum by (rack) (increase(jankd_rack_losses_total{loss=~"(summaries|alerts)_dropped"}[15m])) > 0
        labels: {kind: upkeep}
        annotations:
          summary: "Rack {{ $labels.rack }} reached its quota and gave up unsent messages"
      - alert: JankdWorkersRestarting
        expr: max by (rack) (increase(jankd_rack_worker_restarts_total[30m])) > 10
        labels: {kind: upkeep}
        annotations:
          summary: "Workers keep restarting on rack {{ $labels.rack }}"
      - alert: JankdPhoneNeedsAttention
        expr: max by (rack, device, state) (jankd_device_state{state!~"capturing|lost|stalled|held|paused"})
        for: 30m
        labels: {kind: upkeep}
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.rack }} has been {{ $labels.state }} for half an hour"
          description: "jankctl devices says how to fix it."
      - alert: JankdAppsKeepFailing
        expr: sum by (rack, device) (increase(jankd_incidents_total{rule=~"app_crash|app_hang"}[1h])) >= 10
        labels: {kind: upkeep}
        annotations:
          summary: "Apps keep crashing or hanging on {{ $labels.device }} on {{ $labels.rack }}"
          description: "Their owners have had each alert. If other phones run the same build well, look at this one."

  - name: jankd-bridges
    rules:
      - alert: JankdBridgeDown
        expr: up{job="jankd"} == 0 or absent(up{job="jankd"})
        for: 2m
        labels: {kind: infrastructure}
        annotations:
          summary: "Prometheus cannot scrape the bridge {{ $labels.instance }}"
      - alert: JankdBrokerUnreachable
        expr: jankd_bridge_connected == 0
        for: 2m
        labels: {kind: infrastructure}
        annotations:
          summary: "The bridge {{ $labels.instance }} cannot reach the broker"
      - alert: JankdBridgeFull
        expr: increase(jankd_bridge_over_limit_total{limit=~"racks|phones|alerts"}[15m]) > 0
        labels: {kind: infrastructure}
        annotations:
          summary: "The bridge {{ $labels.instance }} has no room for more {{ $labels.limit }}; split it with --shard"
      - alert: JankdNotificationsStuck
        expr: jankd_bridge_notifications_oldest_seconds > 900
        labels: {kind: upkeep}
        annotations:
          summary: "Receiver {{ $labels.receiver }} has taken no alert for {{ $value | humanizeDuration }}"
      - alert: JankdMessagesSkipped
        expr: >
          sum by (instance) (increase(jankd_bridge_messages_lost_total[15m]))
          + sum by (instance) (increase(jankd_bridge_messages_malformed_total[15m])) > 0
        labels: {kind: upkeep}
        annotations:
          summary: "The bridge {{ $labels.instance }} met lost or malformed messages"
