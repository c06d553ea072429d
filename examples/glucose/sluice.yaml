# The script also runs alone: sluice run bedside.sql
channels:
  bedside:
    script: bedside.sql
