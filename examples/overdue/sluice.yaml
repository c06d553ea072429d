# The script says how to try it. It also runs alone: sluice run overdue.sql
channels:
  overdue:
    script: overdue.sql
