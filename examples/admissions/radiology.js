// Radiology has location codes of its own. A ward that the table lacks goes to
// the error queue: add its row, then run sluice reload and sluice retry.
const location = lookup("locations", msg.get("PV1-3.1"))
if (location === undefined) throw new Error(`locations.csv has no ward ${msg.get("PV1-3.1")}`)
msg.set("PV1-3.1", location)

msg.set("MSH-11", vars.processing_id)
msg.remove("Z*")

// It wants observations numbered from 1, and marked as final.
msg.segments("OBX").forEach((obx, i) => {
  obx.set("1", i + 1)
  obx.set("11", "F")
})
