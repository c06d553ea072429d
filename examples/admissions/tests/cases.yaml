an admission goes three ways:
  input: {file: admission.hl7}
  expect:
    lab: {file: admission.hl7}
    radiology: {file: admission.radiology.hl7}
    registry: '{"mrn": "7001", "family": "SAMPLE", "born": "1980-02-29", "event": "A01"}'

radiology hears of no discharge:
  input: &discharge |
    MSH|^~\&|ADT|GENERAL|SLUICE|GENERAL|20260109100000||ADT^A03|1002|P|2.5.1
    PID|1||7001||SAMPLE^PATIENT
  expect:
    lab: *discharge
    registry: '{"mrn": "7001", "family": "SAMPLE", "born": null, "event": "A03"}'

an unknown ward fails for radiology alone:
  input: &unknown |
    MSH|^~\&|ADT|GENERAL|SLUICE|GENERAL|20260109100000||ADT^A04|1003|P|2.5.1
    PID|1||7002||SAMPLE^OTHER
    PV1|1|O|7
  fails: locations.csv has no ward 7
  expect:
    lab: *unknown
    registry: '{"mrn": "7002", "family": "SAMPLE", "born": null, "event": "A04"}'
