an order with no result is reported after an hour, once:
  to: Orders
  now: 2026-01-05T09:00:00Z
  input: "['A17', '7001', 'potassium']"
  filtered: true
  then:
    - now: 2026-01-05T09:59:59Z
      filtered: true
    - now: 2026-01-05T10:00:00Z
      expect:
        Overdue: '{"event": {"id": "A17", "patient": "7001", "test": "potassium"}}'
    - now: 2026-01-05T12:00:00Z
      filtered: true

a result ends the wait of its own order only:
  to: Orders
  now: 2026-01-05T09:00:00Z
  input: "[['A17', '7001', 'potassium'], ['A18', '7002', 'sodium']]"
  filtered: true
  then:
    - to: Results
      now: 2026-01-05T09:40:00Z
      input: "['A17', 4.1]"
      filtered: true
    - now: 2026-01-05T10:30:00Z
      input: "['A18', 139]"
      expect:
        Overdue: '{"event": {"id": "A18", "patient": "7002", "test": "sodium"}}'
