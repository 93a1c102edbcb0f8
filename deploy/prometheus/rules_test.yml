# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]
evaluation_interval: 30s
tests:
  - interval: 1m
    input_series:
      - {series: 'fulmen_live{site="a"}', values: 1+0x20 stale}
      - {series: 'fulmen_live{site="b"}', values: 1+0x3 0+0x30}
      - {series: 'fulmen_zone_covered{site="a",zone="z"}', values: 1+0x3 0+0x15 stale}
      - {series: 'fulmen_zone_level{site="a",zone="z",level="warning"}', values: 0+0x3 1+0x20}
      - {series: 'fulmen_zone_acknowledged{site="a",zone="z"}', values: 0+0x16 1+0x10}
      - {series: 'fulmen_fault{site="a",name="siren/gate"}', values: _x4 1+0x15 stale}
      - {series: 'fulmen_fault{site="a",name="store"}', values: _x4 1+0x15 stale}
      - {series: 'fulmen_station_backlog_messages{site="a",station="s"}', values: 0+200x19 stale}
    promql_expr_test:
      - expr: ALERTS
        eval_time: 2m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="FulmenSiteLost"}', value: 1}
          - {labels: '{alertname="FulmenZoneUncovered"}', value: 1}
          - {labels: '{alertname="FulmenWarningUnacknowledged"}', value: 1}
          - {labels: '{alertname="FulmenCannotTell"}', value: 1}
          - {labels: '{alertname="FulmenFault"}', value: 1}
          - {labels: '{alertname="FulmenBacklogGrowing"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 23m
        exp_samples:
          - {labels: '{alertname="FulmenDown"}', value: 1}
          - {labels: '{alertname="FulmenSiteLost"}', value: 2}
