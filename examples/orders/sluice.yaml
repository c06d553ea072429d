# New rows of the table in schema.sql leave as HL7 orders. A row is marked only
# after Sluice has stored it, so a crash neither misses nor repeats one.
#
#   sluice test
#   sluice listen mllp://127.0.0.1:2576 &
#   sluice run
channels:
  orders:
    source:
      sql:
        url: ${ORDERS_URL:-postgres://sluice@127.0.0.1/orders}
        query: |
          SELECT id, mrn, family, given, test, to_char(placed, 'YYYYMMDDHH24MISS') AS placed
          FROM orders WHERE NOT sent ORDER BY id
        mark: UPDATE orders SET sent = true WHERE id = :id
        poll: ${ORDERS_POLL:-5s}
    index: {patient: $.mrn}
    destinations:
      lab:
        mllp: {address: "${LAB_ADDRESS:-127.0.0.1:2576}"}
        transform: |
          const row = msg.json
          msg.newHL7("ORM^O01", {
            "MSH-3": "ORDERS",
            "MSH-7": row.placed,
            "MSH-10": row.id,
            "PID-3.1": row.mrn,
            "PID-5.1": row.family,
            "PID-5.2": row.given,
            "ORC-1": "NW",
            "ORC-2": row.id,
            "OBR-2": row.id,
            "OBR-4.2": row.test,
          })
