// isoDate turns 19800229 into 1980-02-29, and less than a whole date into null.
function isoDate(time) {
  return time.match(/^(\d{4})(\d\d)(\d\d)/)?.slice(1).join("-") ?? null
}
