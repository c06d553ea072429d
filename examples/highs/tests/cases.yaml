the third high reading alerts:
  now: 2026-01-05T09:00:00Z
  input: "['7001', 260]"
  filtered: true
  then:
    - now: 2026-01-05T09:04:00Z
      input: "[['7001', 230], ['7001', 150], ['7002', 300]]"
      filtered: true
    - now: 2026-01-05T09:09:59Z
      input: "['7001', 225]"
      expect:
        Alerts: '{"event": {"patient": "7001", "highs": 3, "worst": 260.0}}'

a reading stops counting after ten minutes:
  now: 2026-01-05T09:00:00Z
  input: "['7001', 260]"
  filtered: true
  then:
    - now: 2026-01-05T09:10:00Z
      input: "[['7001', 230], ['7001', 225]]"
      filtered: true
    - now: 2026-01-05T09:11:00Z
      input: "['7001', 221]"
      expect:
        Alerts: '{"event": {"patient": "7001", "highs": 3, "worst": 230.0}}'
