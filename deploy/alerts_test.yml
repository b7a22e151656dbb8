# promtool test rules alerts_test.yml
# Each case has series that must raise its alert, and near misses that must not.
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      # A handler and its thread count together.
      - series: ktoll_work_self_seconds_total{instance="a",class="irq",kind="handler",name="eth0",irq="24",cpu="1"}
        values: 0+12x20
      - series: ktoll_work_self_seconds_total{instance="a",class="irq",kind="irq_thread",name="eth0",irq="24",cpu="1"}
        values: 0+12x20
      - series: ktoll_work_self_seconds_total{instance="a",class="tasklet",kind="tasklet",name="rx"}
        values: 0+30x20
      # Load that is spread over CPUs, and a busy worker, are no storm.
      - series: ktoll_work_self_seconds_total{instance="a",class="softirq",kind="softirq",name="NET_RX",cpu="0"}
        values: 0+12x20
      - series: ktoll_work_self_seconds_total{instance="a",class="softirq",kind="softirq",name="NET_RX",cpu="1"}
        values: 0+12x20
      - series: ktoll_work_self_seconds_total{instance="a",class="workqueue",kind="work",name="wb_workfn"}
        values: 0+50x20
    alert_rule_test:
      - eval_time: 4m
        alertname: KtollInterruptStorm
      - eval_time: 20m
        alertname: KtollInterruptStorm
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, class: irq, name: eth0, irq: "24", cpu: "1"}
            exp_annotations:
              summary: The irq eth0 takes 40% of CPU 1 on a. Run ktoll storm there.
          - exp_labels: {severity: warning, instance: a, class: tasklet, name: rx}
            exp_annotations:
              summary: The tasklet rx takes 50% of a CPU on a. Run ktoll storm there.

  - interval: 1m
    input_series:
      - series: ktoll_line_interrupts_total{instance="a",irq="16"}
        values: 0+33000x20
      - series: ktoll_line_unhandled_total{instance="a",irq="16"}
        values: 0+30000x20
      # Mostly handled.
      - series: ktoll_line_interrupts_total{instance="a",irq="17"}
        values: 0+900000x20
      - series: ktoll_line_unhandled_total{instance="a",irq="17"}
        values: 0+30000x20
      # Never handled, but rare.
      - series: ktoll_line_interrupts_total{instance="a",irq="18"}
        values: 0+60x20
      - series: ktoll_line_unhandled_total{instance="a",irq="18"}
        values: 0+60x20
    alert_rule_test:
      - eval_time: 20m
        alertname: KtollUnhandledInterrupts
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, irq: "16"}
            exp_annotations:
              summary: No handler claims 500 interrupts a second on IRQ 16 of a. Run ktoll storm there.

  - interval: 1m
    input_series:
      - series: ktoll_cgroup_toll_seconds_total{instance="a",cgroup="/web",name="web"}
        values: 0+15x20
      - series: ktoll_cgroup_cpu_seconds_total{instance="a",cgroup="/web",name="web"}
        values: 0+40x20
      - series: ktoll_cgroup_inline_seconds_total{instance="a",cgroup="/web",name="web"}
        values: 0+5x20
      # A small share of much.
      - series: ktoll_cgroup_toll_seconds_total{instance="a",cgroup="/db",name="db"}
        values: 0+15x20
      - series: ktoll_cgroup_cpu_seconds_total{instance="a",cgroup="/db",name="db"}
        values: 0+900x20
      - series: ktoll_cgroup_inline_seconds_total{instance="a",cgroup="/db",name="db"}
        values: 0+0x20
      # A large share of little.
      - series: ktoll_cgroup_toll_seconds_total{instance="a",cgroup="/cron",name="cron"}
        values: 0+0.1x20
      - series: ktoll_cgroup_cpu_seconds_total{instance="a",cgroup="/cron",name="cron"}
        values: 0+0.1x20
      - series: ktoll_cgroup_inline_seconds_total{instance="a",cgroup="/cron",name="cron"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: KtollHighToll
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /web, name: web}
            exp_annotations:
              summary: >-
                Interrupts take 25% of the time that web has a CPU on a.
                ktoll_cgroup_source_toll_seconds_total names them.

  # Both wait as long, and each raises only its own alert.
  - interval: 1m
    input_series:
      - series: ktoll_cgroup_neighbour_wait_seconds_total{instance="a",cgroup="/web",name="web",neighbour="/hog",neighbour_name="hog"}
        values: 0+30x20
      - series: ktoll_cgroup_reason_wait_seconds_total{instance="a",cgroup="/web",name="web",reason="neighbour"}
        values: 0+30x20
      - series: ktoll_cgroup_neighbour_wait_seconds_total{instance="a",cgroup="/db",name="db",neighbour="/hog",neighbour_name="hog"}
        values: 0+1x20
      - series: ktoll_cgroup_reason_wait_seconds_total{instance="a",cgroup="/db",name="db",reason="throttled"}
        values: 0+30x20
    alert_rule_test:
      - eval_time: 20m
        alertname: KtollNoisyNeighbour
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /web, name: web, neighbour: /hog, neighbour_name: hog}
            exp_annotations:
              summary: web waits 500ms a second behind hog on a. Raise its CPU weight, or move one of them.
      - eval_time: 20m
        alertname: KtollThrottled
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, cgroup: /db, name: db, reason: throttled}
            exp_annotations:
              summary: db waits 500ms a second for its CPU quota on a. Raise its limit, or its parent's.

  - interval: 1m
    input_series:
      - series: ktoll_lost_total{instance="a",cause="table_full"}
        values: 0+3000x30
      # One burst.
      - series: ktoll_lost_total{instance="a",cause="program_skipped"}
        values: 0+0x24 90000+0x5
    alert_rule_test:
      - eval_time: 28m
        alertname: KtollLoss
        exp_alerts:
          - exp_labels: {severity: info, instance: a, cause: table_full}
            exp_annotations:
              summary: ktoll on a loses 50 events a second to table_full, so its figures are incomplete.

  - interval: 1m
    input_series:
      - series: up{job="ktoll",instance="a"}
        values: 1+0x4 0+0x15
      # A restart, and somebody else's exporter.
      - series: up{job="ktoll",instance="b"}
        values: 1+0x18 0 0
      - series: up{job="node",instance="a"}
        values: 0+0x20
    alert_rule_test:
      - eval_time: 20m
        alertname: KtollDown
        exp_alerts:
          - exp_labels: {severity: warning, job: ktoll, instance: a}
            exp_annotations:
              summary: ktoll on a cannot be scraped. Its /healthz or its log says why.
