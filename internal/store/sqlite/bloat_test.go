package sqlite

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/sluice-engine/sluice/internal/store/relational"
)

func TestAWriterThatIsReplacedKeepsItsSettingsAndItsWAL(t *testing.T) {
	dir := t.TempDir()
	s, err := Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	write := func(f func(*conn) error) {
		t.Helper()
		if err := s.driver.Transact(t.Context(), relational.WriteUnsynced, func(tx relational.Tx) error { return f(tx.(*conn)) }); err != nil {
			t.Fatal(err)
		}
	}
	index := filepath.Join(dir, FileName+"-shm")
	before, _ := os.Stat(index)

	var first conn
	write(func(c *conn) error {
		first = *c
		return c.Exec("CREATE TABLE large AS SELECT ? AS bytes", []relational.Value{{Kind: relational.Blob, Blob: make([]byte, bloatingBlob)}})
	})
	write(func(c *conn) error {
		got, err := c.scalar("SELECT concat_ws(' ', length(bytes), fullfsync, cache_size) FROM large, pragma_fullfsync, pragma_cache_size")
		if c.db == first.db || got != "4194304 1 -16384" {
			t.Errorf("replaced: %t; it reads %q", c.db != first.db, got)
		}
		return err
	})
	if after, err := os.Stat(index); err != nil || !os.SameFile(before, after) || after.Mode().Perm() != 0o600 {
		t.Errorf("the WAL's index was made anew: %v, %v", after, err)
	}
}
