a low reading is reported:
  input: "['4B', 'Mara', 'Lindqvist', '1772353815', 3.1]"
  expect:
    Lows: '{"event": {"patient": "Lindqvist, Mara", "ward": "4B", "mmol": 3.1, "epoch": 1772353815}}'

a reading at the limit is not:
  input: "['4B', 'Mara', 'Lindqvist', '1772353815', 3.9]"
  filtered: true

a meter with no clock does not hold up the next:
  input: |
    ['4B', 'Mara', 'Lindqvist', 'unset', 2.8]
    ['2A', 'Ivo', 'Petrak', '1772353900', 3]
  fails: query find-lows
  expect:
    Lows: '{"event": {"patient": "Petrak, Ivo", "ward": "2A", "mmol": 3.0, "epoch": 1772353900}}'
