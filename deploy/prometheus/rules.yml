# Alert rules for a scrape job called "fulmen". See docs/outputs.md.
groups:
  - name: fulmen
    rules:
      # `up == 0` would fire for a standby hub, which serves no metrics.
      - alert: FulmenDown
        expr: absent(fulmen_live == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No hub is giving lightning warnings. Treat every zone as unsafe.
      - alert: FulmenSiteLost
        expr: max by (site) (max_over_time(fulmen_live[1d])) unless on (site) fulmen_live == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No hub is serving {{ $labels.site }}. Treat its zones as unsafe.
      - alert: FulmenZoneUncovered
        expr: fulmen_zone_covered == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Zone {{ $labels.zone }} lacks coverage and cannot be cleared.
      - alert: FulmenWarningUnacknowledged
        expr: fulmen_zone_level{level="warning"} == 1 and on (site, zone) fulmen_zone_acknowledged == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Nobody has acknowledged the lightning warning in {{ $labels.zone }}.
      - alert: FulmenCannotTell
        expr: fulmen_fault{name=~"broker|(outputs|siren)/.+"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Warnings are not getting through {{ $labels.name }}.
      - alert: FulmenFault
        expr: fulmen_fault{name!~"broker|(outputs|siren)/.+"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} has a fault. The console says how to mend it."
      - alert: FulmenBacklogGrowing
        expr: fulmen_station_backlog_messages > 600 and deriv(fulmen_station_backlog_messages[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Station {{ $labels.station }} measures faster than the hub stores.
