# For `promtool test rules`: the shipped rules, over made-up series.
rule_files: [../../../deploy/monitoring/rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="jankd", instance="b"}', values: "1x9 0x5"}
      - {series: 'jankd_rack_up{rack="dead"}', values: "1 1 0x7"}
      - {series: 'jankd_rack_up{rack="rebooted"}', values: "1 1 0 1x6"}
      - {series: 'jankd_rack_losses_total{rack="full", loss="summaries_dropped"}', values: "0x5 9x3"}
      - {series: 'jankd_frames_judged_total{app="idle"}', values: "5x9"}
      - {series: 'jankd_frames_missed_total{app="idle"}', values: "0x9"}
      - {series: 'jankd_frames_judged_total{app="busy"}', values: "0+240x9"}
      - {series: 'jankd_frames_missed_total{app="busy"}', values: "0+60x9"}
      - {series: 'jankd_incidents_total{rack="sick", device="A", rule="app_crash"}', values: "0x9 6x5"}
      - {series: 'jankd_incidents_total{rack="sick", device="A", rule="app_hang"}', values: "0x9 6x5"}
      - {series: 'jankd_incidents_total{rack="sick", device="B", rule="app_crash"}', values: "0x9 1x5"}
    promql_expr_test:
      - expr: count by (device) (ALERTS{alertname="JankdAppsKeepFailing", alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - {labels: '{device="A"}', value: 1}
      - expr: count by (alertname, rack, kind) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: []
      - expr: count by (alertname, rack, kind) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="JankdRackSilent", rack="dead", kind="infrastructure"}', value: 1}
          - {labels: '{alertname="JankdRackDroppingMessages", rack="full", kind="upkeep"}', value: 1}
      - expr: count by (instance) (ALERTS{alertname="JankdBridgeDown", alertstate="firing"})
        eval_time: 13m
        exp_samples:
          - {labels: '{instance="b"}', value: 1}
      - expr: app:jankd_frames_missed:ratio_rate5m
        eval_time: 8m
        exp_samples:
          - {labels: 'app:jankd_frames_missed:ratio_rate5m{app="busy"}', value: 0.25}
