# A sender's query gets the patient index's own response, or a negative
# acknowledgement if there is none within five seconds. It is never sent late.
#
#   sluice test
#   sluice listen mllp://127.0.0.1:2576 &
#   sluice run
channels:
  queries:
    source:
      mllp:
        listen: ${QUERY_ADDRESS:-127.0.0.1:2575}
        reply_from: index
    destinations:
      index:
        mllp: {address: "${INDEX_ADDRESS:-127.0.0.1:2576}"}
        filter: msg.get("MSH-9.1") == "QBP"
        transform: msg.set("MSH-5", "INDEX")
        errors: {max_runtime: "${QUERY_TIMEOUT:-5s}"}
