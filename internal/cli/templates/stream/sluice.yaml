# A channel that is a stream script. Check it with `sluice check`.
channels:
  fevers:
    script: fevers.sql
