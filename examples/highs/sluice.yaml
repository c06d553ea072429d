# The script says how to try it. It also runs alone: sluice run highs.sql
channels:
  highs:
    script: highs.sql
