package sqlite

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

func TestALostFileIsNotReplaced(t *testing.T) {
	live := t.TempDir()
	commit(t, open(t, live, schedule.Settings{}), accepting(message.Queued, "", nil))
	wal := read(t, filepath.Join(live, FileName+"-wal"))

	for name, c := range map[string]struct {
		files map[string][]byte
		want  error
	}{
		"removed":                 {map[string][]byte{witnessName: nil}, errMissing},
		"removed beside its WAL":  {map[string][]byte{FileName + "-wal": wal}, errMissing},
		"emptied beside its WAL":  {map[string][]byte{FileName: nil, FileName + "-wal": wal}, errEmptied},
		"all was in the lost WAL": {map[string][]byte{FileName: read(t, filepath.Join(live, FileName)), witnessName: nil}, errEmptied},
	} {
		dir := t.TempDir()
		for file, content := range c.files {
			check(t, os.WriteFile(filepath.Join(dir, file), content, 0o600))
		}
		_, openErr := Open(dir)
		_, restErr := OpenAtRest(t.Context(), dir, nil)
		for _, err := range []error{openErr, restErr} {
			if !errors.Is(err, c.want) || !strings.Contains(err.Error(), "sluice restore FILE") {
				t.Errorf("%s: got %v, want %v and the next step", name, err, c.want)
			}
		}
		for _, file := range []string{FileName, FileName + "-wal"} {
			want, had := c.files[file]
			if got, err := os.ReadFile(filepath.Join(dir, file)); had != (err == nil) || !bytes.Equal(got, want) {
				t.Errorf("%s: %s was changed", name, file)
			}
		}
	}
}

func TestOneWrongByteInAPayloadIsNoticed(t *testing.T) {
	dir := t.TempDir()
	s, path := open(t, dir, schedule.Settings{}), filepath.Join(dir, FileName)
	commit(t, s, accepting(message.Queued, "", []byte(strings.Repeat(" ", 20_000)+"dose 10 mg"+strings.Repeat(" ", 20_000))), accepting(message.Queued, "", nil))
	check(t, s.Close())
	check(t, os.WriteFile(path, bytes.Replace(read(t, path), []byte("dose 10"), []byte("dose 90"), 1), 0o600))

	s = open(t, dir, schedule.Settings{})
	if p, err := s.Parcel(t.Context(), 1); !errors.Is(err, store.ErrDamaged) || p.ID != 1 {
		t.Errorf("got delivery %d and %v, want it with ErrDamaged", p.ID, err)
	}
	_, err := s.Parcel(t.Context(), 2)
	check(t, err)
	if found, err := s.Verify(t.Context()); err != nil || len(found.Faults) == 0 {
		t.Errorf("verify found nothing: %v", err)
	}
	if err := s.Backup(t.Context(), filepath.Join(t.TempDir(), "backup.db")); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a backup gave %v", err)
	}
}

func TestVerifyCatchesPlantedFaults(t *testing.T) {
	// 1 is removed, 2 is delivered, 3 heads a line, 4 is behind it with a payload of its own, and 5 has failed.
	s := open(t, t.TempDir(), schedule.Settings{Mode: schedule.FIFO})
	commit(t, s, accepting(message.Filtered, "", nil), &store.Purge{Now: time.Now(), Retention: store.KeepFor(time.Nanosecond)})
	two := accepting(message.Queued, "a", nil)
	m := two.Messages[0]
	m.Index, m.Deliveries = []message.IndexValue{{Name: "patient", Value: "7"}}, append(m.Deliveries, m.Deliveries[0])
	m.Deliveries[1].Payload = &message.Payload{}
	commit(t, s, accepting(message.Queued, "a", nil), settling(2, message.Delivered), two, accepting(message.Failed, "a+b", nil))
	sound := filepath.Join(t.TempDir(), "sound.db")
	check(t, s.Backup(t.Context(), sound))

	for sql, want := range map[string]string{
		"SELECT 1":                            "",
		"DELETE FROM pending WHERE id = 4":    "5 deliveries were made, and 4 are stored or counted as removed",
		"DELETE FROM removed":                 "5 deliveries were made, and 4 are",
		"DELETE FROM pending WHERE id = 5":    "1 message with no first delivery, such as 5",
		"DELETE FROM history WHERE id = 2":    "1 attempt of a delivery that is gone, such as 2",
		"DELETE FROM messages WHERE id = 3":   "2 deliveries with no message, such as 3",
		"DELETE FROM versions":                "1 delivery with no payload, such as 4",
		"DELETE FROM queues":                  "2 deliveries waiting in an unknown queue",
		"UPDATE versions SET delivery_id = 1": "1 payload of a delivery that is gone",
		"UPDATE terms SET message_id = 1":     "1 index term of a message that is gone",
		"UPDATE partitions SET last_id = 4":   "1 delivery numbered beyond the last id, such as 5",
		"UPDATE lanes SET waiting = 1":        "is 1 waiting (0 retrying), 1 failed (0 blocking), 1 delivered, 0 cancelled, 1 filtered, and a recount gives 2 waiting",

		"UPDATE history SET lane = 9 WHERE id = 2":                "1 delivery in no lane of its queue",
		"UPDATE pending SET behind = 1 WHERE id = 3":              "out of turn in its line, such as 3",
		"UPDATE pending SET behind = 0 WHERE id = 4":              "out of turn in its line, such as 4",
		"UPDATE pending SET in_line = 0, behind = 0 WHERE id = 4": "that its queue cannot serve, such as 4",
		"UPDATE pending SET in_line = 1, behind = 1 WHERE id = 5": "that its queue cannot serve, such as 5",
		"UPDATE pending SET due = 9 WHERE id = 3":                 "that its queue cannot serve, such as 3",
		"UPDATE history SET state = 'lost' WHERE id = 2":          "that its queue cannot serve, such as 2",

		"DELETE FROM further_lines":                "1 delivery missing from one of its lines, such as 5",
		"UPDATE further_lines SET in_line = 1":     "1 delivery missing from one of its lines, such as 5",
		"UPDATE further_lines SET delivery_id = 1": "1 line of a delivery that is gone or has left it, such as 1",
		"UPDATE history SET id = 3 WHERE id = 2":   "1 delivery both finished and unfinished, such as 3",
		"UPDATE history SET state = 'failed'":      "that its queue cannot serve, such as 2",
		"INSERT INTO claims VALUES (2, 7, 0)":      "1 claim on a delivery that is finished or gone, such as 2",

		"PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'behind, due', 'due, behind') WHERE name = 'waiting'": "the file is damaged: row",
	} {
		path := filepath.Join(t.TempDir(), "planted.db")
		check(t, os.WriteFile(path, read(t, sound), 0o600))
		run(t, path, sql)
		backup, err := OpenBackup(t.Context(), path, nil)
		check(t, err)
		found, err := backup.Verify(t.Context())
		check(t, errors.Join(err, backup.Close()))
		if faults := strings.Join(found.Faults, "\n"); !strings.Contains(faults, want) || want == "" && faults != "" {
			t.Errorf("after %s, want %q among:\n%s", sql, want, faults)
		}
	}
}
