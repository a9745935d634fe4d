# Only infrastructure pages, once for each rack; jank, crashes and hangs go to the app's owner; the rest goes to the
# lab's keepers. Put your own integrations in place of the webhooks.
route:
  receiver: lab-keepers
  # Alertmanager says nothing of an alert that ends while its group waits, and a frozen frame's lasts 10 s. So each
  # alert is a group of its own, and is sent at once.
  group_by: ['...']
  group_wait: 0s
  group_interval: 1m
  repeat_interval: 24h
  routes:
    # A dead hub loses all its phones within seconds. Grouped by rack alone, they are one page.
    - matchers: ['kind="infrastructure"']
      receiver: pager
      group_by: [rack]
      group_wait: 5s
      group_interval: 5s
      repeat_interval: 4h
    - matchers: ['kind="jank"']
      receiver: performance-team
      routes:
        - matchers: ['app=~"com\\.example\\.game.*"']
          receiver: game-team

inhibit_rules:
  # Nobody can tell whether a silent rack's troubles still hold. Its phones' own alerts are not muted: those that it
  # sends as it returns come before Prometheus has seen it back.
  - source_matchers: ['alertname="JankdRackSilent"']
    target_matchers: ['alertname!="JankdRackSilent"', 'alert_id=""']
    equal: [rack]

receivers:
  - name: pager
    webhook_configs:
      - url: https://hooks.example.com/pager
  - name: game-team
    webhook_configs:
      - url: https://hooks.example.com/game-team
  - name: performance-team
    webhook_configs:
      - url: https://hooks.example.com/performance-team
  - name: lab-keepers
    webhook_configs:
      - url: https://hooks.example.com/lab-keepers
