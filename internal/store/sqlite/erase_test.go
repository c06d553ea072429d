package sqlite

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3/vfs"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/relational"
)

// remains counts the texts that begin with GONE in the files of a folder.
func remains(t *testing.T, dir string) (n int) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, FileName+"*"))
	check(t, err)
	for _, file := range files {
		if !strings.HasSuffix(file, "-shm") { // closing it would drop SQLite's locks
			n += bytes.Count(read(t, file), []byte("GONE"))
		}
	}
	return n
}

func wantSound(t *testing.T, v store.Verification, err error) {
	t.Helper()
	if err != nil || len(v.Faults) > 0 {
		t.Fatalf("verify found %q, with error %v", v.Faults, err)
	}
}

// Messages that stay are mixed with those that go, so that SQLite has pages to rebalance and keep.
func TestNothingRemainsOfWhatRetentionRemoves(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	s := open(t, dir, schedule.Settings{Mode: schedule.FIFO, OrderBy: "PID-3"})
	var id message.ID
	for round := range 4 {
		var accepts, settles []store.Step
		for range 500 {
			mark, state := "GONE", message.Delivered
			if id++; random.IntN(4) == 0 {
				mark, state = "kept", message.Failed
			}
			text := func(most int) string { return strings.Repeat(fmt.Sprint(random.IntN(1e6), mark), 1+random.IntN(most)) }
			accept := accepting(message.Queued, text(3)+"+"+text(3), []byte(text(1+random.IntN(800))))
			m := accept.Messages[0]
			m.Meta, m.Index = message.Meta{"filename": text(3)}, []message.IndexValue{{Name: "patient", Value: text(10)}}
			m.Deliveries[0].Payload = &message.Payload{Bytes: []byte(text(50))}
			settle := settling(id, state)
			settle.Delivery.MessageID, settle.Attempt.Problem.Detail, settle.Attempt.Reply.Payload.Bytes = id, text(5), []byte(text(30))
			accepts, settles = append(accepts, accept), append(settles, settle)
		}
		commit(t, s, accepts...)
		commit(t, s, settles...)
		if round == 0 {
			continue // so that some rows are moved about before they go
		}
		if remains(t, dir) == 0 {
			t.Fatal("the messages were never in the files")
		}
		purge(t, s, time.Now())
		check(t, s.Wipe(t.Context()))
		// The pages that the next commit writes must not bring anything back from memory.
		id++
		commit(t, s, accepting(message.Failed, "kept+kept too", nil))
		if n := remains(t, dir); n > 0 {
			t.Fatalf("after round %d, %d pieces of removed messages remain", round, n)
		}
	}
	v, err := s.Verify(t.Context())
	wantSound(t, v, err)
}

func TestErasingWaitsForAReader(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir, schedule.Settings{})
	commit(t, s, accepting(message.Filtered, "", []byte("GONE")))
	inspecting(t, s, func() {
		if purge(t, s, time.Now()); s.Wipe(t.Context()) == nil {
			t.Error("it claims to have erased what a reader can still see")
		}
	})
	if n := remains(t, dir); n > 0 {
		t.Errorf("%d pieces remain once the reader has ended", n)
	}
}

func TestWhatAKilledProcessRemovedIsErasedAtTheNextStart(t *testing.T) {
	dir, afterKill := t.TempDir(), t.TempDir()
	s := open(t, dir, schedule.Settings{})
	commit(t, s, accepting(message.Filtered, "", []byte("GONE")))
	purge(t, s, time.Now())
	for _, name := range []string{FileName, FileName + "-wal"} {
		check(t, os.WriteFile(filepath.Join(afterKill, name), read(t, filepath.Join(dir, name)), 0o600))
	}
	before := remains(t, afterKill)
	open(t, afterKill, schedule.Settings{})
	if after := remains(t, afterKill); before == 0 || after > 0 {
		t.Errorf("%d pieces remain of %d", after, before)
	}
}

// Only the checks on a page's number tell it from a page of rows.
func TestPagesThatOnlyLookLikeRowsHaveNoGap(t *testing.T) {
	p := make(page, pageSize)
	copy(p, []byte{indexInterior, 0, 0, 0, 1, 8, 0})
	for _, c := range []struct {
		name          string
		number, pages int64
		want          int
	}{
		{"a page of an index", 3, 1000, 2048 - 14},
		{"the first pointer map", 2, 1000, 0},
		{"the second pointer map", 820, 1000, 0},
		{"an overflow page in a file of 128 GiB", 3, 1 << 25, 0},
	} {
		if from, to := p.gap(c.number, c.pages); to-from != c.want {
			t.Errorf("%s has a gap from %d to %d", c.name, from, to)
		}
	}
}

// firstFormat writes a store in format 1 that is larger than SQLite's cache, with remains of removed rows.
func firstFormat(t *testing.T) (dir string) {
	dir = t.TempDir()
	c := &conn{path: filepath.Join(dir, FileName)}
	check(t, c.open())
	check(t, c.migrate(migrations()[:1], "PRAGMA journal_mode = WAL", c.progress))
	check(t, errors.Join(c.script(`
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 6000)
		INSERT INTO records SELECT i, '', 0, 0, CAST(printf('%.*c', i, 'x') || iif(i % 3, 'kept', 'GONE') AS BLOB) FROM n;
		DELETE FROM records WHERE key % 3 = 0`), c.Close()))
	if remains(t, dir) == 0 {
		t.Fatal("the store has no remains")
	}
	return dir
}

func TestAnUpgradeLeavesRemainsBehind(t *testing.T) {
	dir := firstFormat(t)
	check(t, os.WriteFile(filepath.Join(dir, FileName+copySuffix), []byte("GONE, from an upgrade that was killed"), 0o600))
	s := open(t, dir, schedule.Settings{})
	if n, kept := remains(t, dir), scalar(t, s, "SELECT count(*) FROM records WHERE CAST(value AS TEXT) LIKE '%kept'"); n > 0 || kept != "4000" {
		t.Errorf("%d pieces remain, and %s records are kept", n, kept)
	}
	if got := pragma(t, s, "checksum_verification") + pragma(t, s, "auto_vacuum") + pragma(t, s, "journal_mode"); got != "12wal" {
		t.Errorf("checksum_verification, auto_vacuum and journal_mode are %s", got)
	}
	v, err := s.Verify(t.Context())
	wantSound(t, v, err)
}

func TestALargeBackupInTheFirstFormatOpensWhole(t *testing.T) {
	backup, err := OpenBackup(t.Context(), filepath.Join(firstFormat(t), FileName), nil)
	check(t, err)
	defer backup.Close()
	v, err := backup.Verify(t.Context())
	wantSound(t, v, err)
}

func TestADamagedStoreIsNotUpgraded(t *testing.T) {
	dir := firstFormat(t)
	path := filepath.Join(dir, FileName)
	damaged := bytes.ReplaceAll(read(t, path), []byte("kept"), []byte("lost"))
	check(t, os.WriteFile(path, damaged, 0o600))
	if _, err := Open(dir); !errors.Is(err, errDamagedBeforeUpgrade) || !bytes.Equal(read(t, path), damaged) || exists(path+copySuffix) {
		t.Errorf("the folder has changed, or the error is %v", err)
	}
}

// BenchmarkErasure takes messages through a store whose retention removes them as fast
// as they come, with and without all that is done to erase them.
func BenchmarkErasure(b *testing.B) {
	const plainVFS = "plain"
	vfs.Register(plainVFS, Gathering(vfs.Find("os")))
	for _, size := range []int{1 << 10, 64 << 10} {
		for _, through := range []string{plainVFS, osVFS} {
			erasing := through == osVFS
			b.Run(fmt.Sprintf("%d bytes, erasing %t", size, erasing), func(b *testing.B) {
				s, err := OpenOn(through, b.TempDir())
				check(b, err)
				defer s.Close()
				check(b, s.driver.Lend(b.Context(), relational.Write, func(c *conn) error { return c.script(fmt.Sprint("PRAGMA secure_delete = ", erasing)) }))
				commit(b, s, &store.DefineQueue{Name: "q", Settings: schedule.Settings{Mode: schedule.FIFO, OrderBy: "PID-3"}})
				churn(b, s, make([]byte, size), erasing)
			})
		}
	}
}

// churn takes a batch of messages in and out again for each of b's iterations.
func churn(b *testing.B, s *Store, body []byte, erasing bool) {
	const batch, batchesInAPurge, batchesInAnErasure = 32, 32, 1024
	var id message.ID
	for i := 1; b.Loop(); i++ {
		var accepts, settles []store.Step
		for range batch {
			id++
			patient := fmt.Sprint(id * 7919 % 100_000)
			accept, settle := accepting(message.Queued, patient, body), settling(id, message.Delivered)
			accept.Messages[0].Index, settle.Delivery.MessageID = []message.IndexValue{{Name: "patient", Value: patient}}, id
			accepts, settles = append(accepts, accept), append(settles, settle)
		}
		commit(b, s, accepts...)
		_, err := s.Commit(store.AllPartitions, settles, false)
		check(b, err)
		if i%batchesInAPurge == 0 {
			purge(b, s, time.Now())
		}
		if erasing && i%batchesInAnErasure == 0 {
			check(b, s.Wipe(b.Context()))
		}
	}
}
