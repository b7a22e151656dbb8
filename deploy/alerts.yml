# Prometheus alert rules. The thresholds are starting points.
groups:
  - name: ktoll
    rules:
      - alert: KtollInterruptStorm
        expr: |
          sum without (kind) (
            rate(ktoll_work_self_seconds_total{class=~"irq|softirq|tasklet"}[5m])
          ) > 0.25
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            The {{ $labels.class }} {{ $labels.name }} takes {{ $value | humanizePercentage }} of
            {{ with $labels.cpu }}CPU {{ . }}{{ else }}a CPU{{ end }} on {{ $labels.instance }}.
            Run ktoll storm there.

      - alert: KtollUnhandledInterrupts
        expr: |
          rate(ktoll_line_unhandled_total[5m]) > 100
          and
          rate(ktoll_line_unhandled_total[5m]) > 0.5 * rate(ktoll_line_interrupts_total[5m])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            No handler claims {{ $value | humanize }} interrupts a second on IRQ {{ $labels.irq }}
            of {{ $labels.instance }}. Run ktoll storm there.

      - alert: KtollHighToll
        expr: |
          rate(ktoll_cgroup_toll_seconds_total[5m]) / (
            rate(ktoll_cgroup_toll_seconds_total[5m])
            + rate(ktoll_cgroup_cpu_seconds_total[5m])
            + rate(ktoll_cgroup_inline_seconds_total[5m])
          ) > 0.1
          and
          rate(ktoll_cgroup_toll_seconds_total[5m]) > 0.02
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Interrupts take {{ $value | humanizePercentage }} of the time that {{ $labels.name }}
            has a CPU on {{ $labels.instance }}. ktoll_cgroup_source_toll_seconds_total names them.

      - alert: KtollNoisyNeighbour
        expr: rate(ktoll_cgroup_neighbour_wait_seconds_total[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.name }} waits {{ $value | humanizeDuration }} a second behind
            {{ $labels.neighbour_name }} on {{ $labels.instance }}. Raise its CPU weight, or move
            one of them.

      - alert: KtollThrottled
        expr: rate(ktoll_cgroup_reason_wait_seconds_total{reason="throttled"}[5m]) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.name }} waits {{ $value | humanizeDuration }} a second for its CPU quota on
            {{ $labels.instance }}. Raise its limit, or its parent's.

      - alert: KtollLoss
        expr: rate(ktoll_lost_total[5m]) > 10
        for: 15m
        labels:
          severity: info
        annotations:
          summary: >-
            ktoll on {{ $labels.instance }} loses {{ $value | humanize }} events a second to
            {{ $labels.cause }}, so its figures are incomplete.

      - alert: KtollDown
        expr: up{job="ktoll"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: ktoll on {{ $labels.instance }} cannot be scraped. Its /healthz or its log says why.
