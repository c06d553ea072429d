# One admissions feed, sent three ways. Only the env file differs between sites:
#
#   sluice test
#   sluice run --env-file dev.env
#   sluice send admissions tests/admission.hl7
vars:
  processing_id: ${PROCESSING_ID:-D}
tables:
  locations: locations.csv
libraries: [dates.js]

channels:
  admissions:
    source:
      mllp: {listen: "${FEED_ADDRESS:-127.0.0.1:2575}"}
    index: {patient: PID-3.1}
    destinations:
      lab:
        mllp: {address: "${LAB_ADDRESS:-127.0.0.1:2576}"}

      radiology:
        mllp: {address: "${RADIOLOGY_ADDRESS:-127.0.0.1:2577}"}
        filter: '["A01", "A04", "A08"].includes(msg.get("MSH-9.2"))'
        transform: {file: radiology.js}

      registry:
        http:
          url: ${REGISTRY_URL:-http://127.0.0.1:8081}/patients/{{PID-3.1}}
          method: PUT
          auth:
            oauth2:
              token_url: ${TOKEN_URL:-http://127.0.0.1:8081/token}
              client_id: sluice
              client_secret: ${REGISTRY_SECRET:-for-development}
        transform: |
          return {
            mrn: msg.get("PID-3.1"),
            family: msg.get("PID-5.1"),
            born: isoDate(msg.get("PID-7")),
            event: msg.get("MSH-9.2"),
          }

      print:
        enabled: ${PRINT_MESSAGES:-false}
        log: {}
