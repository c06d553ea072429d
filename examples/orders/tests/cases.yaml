a row becomes an order, with its delimiters escaped:
  input: '{"id": 41, "mrn": "007001", "family": "Sample", "given": null, "test": "Urea & electrolytes", "placed": "20260105083000"}'
  expect:
    lab: |
      MSH|^~\&|ORDERS||||20260105083000||ORM^O01|41|P|2.5.1||||||UNICODE UTF-8
      PID|||007001||Sample
      ORC|NW|41
      OBR||41||^Urea \T\ electrolytes
