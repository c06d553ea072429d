a query is addressed to the index:
  input: |
    MSH|^~\&|CLINIC|GENERAL|SLUICE|GENERAL|20260105083000||QBP^Q22|2001|P|2.5.1
    QPD|Q22^Find Candidates|T1|@PID.3.1^7001
  expect:
    index: |
      MSH|^~\&|CLINIC|GENERAL|INDEX|GENERAL|20260105083000||QBP^Q22|2001|P|2.5.1
      QPD|Q22^Find Candidates|T1|@PID.3.1^7001

nothing else is passed on:
  input: |
    MSH|^~\&|CLINIC|GENERAL|SLUICE|GENERAL|20260105083000||ADT^A01|2002|P|2.5.1
  filtered: true
