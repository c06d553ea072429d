package sqlite

// A connection's memory is outside Go's heap, and only closing it gives any back.
// Left alone, each would keep for ever a few times the largest payload that it met.

// bloatingBlob is the size of a payload after which a connection is replaced.
const bloatingBlob = 4 << 20

func (c *conn) met(blob []byte) { c.bloated = c.bloated || len(blob) >= bloatingBlob }

// deflate replaces a bloated connection between transactions, or leaves it as it is if it cannot.
func (c *conn) deflate() {
	if !c.bloated {
		return
	}
	next := conn{path: c.path, vfs: c.vfs, readOnly: c.readOnly, holed: c.holed}
	// The new writer reads before the old one closes, since the last to close removes the WAL.
	if !c.readOnly && next.script(writerPragmas+"; SELECT count(*) FROM sqlite_schema") != nil {
		_ = next.Close()
		return
	}
	_ = c.Close() // all that it wrote is committed
	if *c = next; !c.readOnly {
		c.watchWAL()
	}
}
