each row is a message, however the file was saved:
  input: |
    Midnight census;;;
    ;;;
    night;mrn;name;ward
    2026-01-05;007001;Sample, Patient;4B
    2026-01-05;007002;Sample, Other;
  expect:
    warehouse:
      - |
        night,mrn,name,ward
        2026-01-05,007001,"Sample, Patient",4B
      - |
        night,mrn,name,ward
        2026-01-05,007002,"Sample, Other",

a row whose values have shifted cannot be read:
  input: |
    night,mrn,name,ward
    2026-01-05,007001,Sample, Patient,4B
  fails: the row has 5 cells, but the header has 4
