# Alert rules for Sluice. The times and sizes are a start: fit them to your feeds.
# Every node reports the whole cluster's gauges, hence max; counters are each
# node's own, hence sum.
groups:
  - name: sluice
    rules:
      - alert: SluiceDown
        expr: up{job="sluice"} == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or cannot reach its database."

      - alert: SluiceChannelHalted
        expr: max by (channel) (sluice_channel_state{state="halted"}) == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "Channel {{ $labels.channel }} is halted. sluice status says why."

      - alert: SluiceQueueBlocked
        expr: max by (queue) (sluice_queue_state{state="blocked"}) == 1 or max by (queue) (sluice_queue_blocked_lines) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "A failed delivery blocks queue {{ $labels.queue }}. Run: sluice errors --queue {{ $labels.queue }}"

      - alert: SluiceDeliveriesWaiting
        expr: max by (channel, destination) (sluice_oldest_wait_seconds) > 15 * 60
        labels: {severity: page}
        annotations:
          summary: "A delivery to {{ $labels.channel }}/{{ $labels.destination }} has waited {{ $value | humanizeDuration }}."

      - alert: SluicePushingBack
        expr: max by (channel) (sluice_channel_pushing_back) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Channel {{ $labels.channel }} takes no messages until its deliveries go."

      - alert: SluiceBacklogGrowing
        expr: |
          max by (channel, destination) (sluice_backlog_deliveries) > 1000
            and max by (channel, destination) (deriv(sluice_backlog_deliveries[15m])) > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.channel }}/{{ $labels.destination }} is {{ $value }} deliveries behind, and falling further."

      - alert: SluiceErrorQueue
        expr: max by (channel, destination) (sluice_error_queue_deliveries) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Channel {{ $labels.channel }} has {{ $value }} in the error queue. Run: sluice errors --channel {{ $labels.channel }}"

      - alert: SluiceSendErrors
        expr: |
          sum by (channel, destination) (rate(sluice_attempts_total{outcome="send_error"}[10m]))
            / sum by (channel, destination) (rate(sluice_attempts_total[10m])) > 0.25
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts to {{ $labels.channel }}/{{ $labels.destination }} end in a send error."

      - alert: SluiceSlowToAccept
        expr: histogram_quantile(0.99, sum by (channel, le) (rate(sluice_accept_duration_seconds_bucket[10m]))) > 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Senders to {{ $labels.channel }} wait over a second. Look at its scripts and at the disk."

      - alert: SluiceLeftStopped
        expr: max by (channel) (sluice_channel_state{state="stopped"}) == 1 or max by (queue) (sluice_queue_state{state="stopped"}) == 1
        for: 4h
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.channel }}{{ $labels.queue }} has been stopped for hours. sluice audit says by whom."
