package folder

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/message"
)

// A stepper is the disk, but asks before each step that changes it. A step that writes bytes asks again
// half way. Nothing is synced, which keeps the tests quick.
type stepper struct {
	disk
	step func() error
}

func (s stepper) Use(_ context.Context, work func(FS) error) error { return work(s) }
func (s stepper) Within(_ string, work func(FS) error) error       { return work(s) }
func (s stepper) SyncDir(string) error                             { return s.step() }

// Place differs each time, so that attempts meet only in the ledger, as those of several nodes do.
func (stepper) Place(string) string { return rand.Text() }

func (s stepper) do(f func() error) error {
	if err := s.step(); err != nil {
		return err
	}
	return f()
}

func (s stepper) Rename(from, to string) error {
	return s.do(func() error { return renameNew(from, to) })
}
func (s stepper) Link(from, to string) error { return s.do(func() error { return os.Link(from, to) }) }
func (s stepper) Remove(path string) error   { return s.do(func() error { return os.Remove(path) }) }
func (s stepper) Mkdir(dir string) error     { return s.do(func() error { return s.disk.Mkdir(dir) }) }

func (s stepper) Create(path string, content io.Reader) (bool, error) {
	return true, s.fill(path, os.O_CREATE|os.O_EXCL, content)
}

func (s stepper) Overwrite(path string, content io.Reader) error {
	return s.fill(path, os.O_TRUNC, content)
}

func (s stepper) fill(path string, flag int, content io.Reader) error {
	file, err := s.Edit(path, flag)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.NewOffsetWriter(file, 0), content)
	return err
}

func (s stepper) Edit(path string, flag int) (EditableFile, error) {
	if err := s.step(); err != nil {
		return nil, err
	}
	file, err := s.disk.Edit(path, flag)
	return steppedFile{file, s.step}, err
}

type steppedFile struct {
	EditableFile
	step func() error
}

func (f steppedFile) Sync() error { return f.step() }

func (f steppedFile) WriteAt(p []byte, offset int64) (int, error) {
	for _, n := range []int{len(p) / 2, len(p)} {
		if err := f.step(); err != nil {
			return 0, err
		}
		if _, err := f.EditableFile.WriteAt(p[:n], offset); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// A journal is a file that destinations append to, each of which is new, as after a restart.
type journal struct {
	*ct.Inlet
	t       *testing.T
	dir     string
	lineEnd LineEnd
}

func newJournal(t *testing.T) *journal { return &journal{Inlet: ct.NewInlet(), t: t, dir: t.TempDir()} }

func (j *journal) path() string { return filepath.Join(j.dir, "log") }

func (j *journal) attempt(id int, p message.Payload, step func() error) message.Report {
	folder := Destination{Volume: stepper{step: step}, Dir: j.dir, Name: ct.Template(j.t, "log"), Writing: Writing{IfExists: Append, LineEnd: j.lineEnd}}
	return folder.New(j.Env()).Send(j.t.Context(), ct.Request(id, p))
}

func goOn() error { return nil }

func line(n int) message.Payload {
	return message.Payload{Bytes: fmt.Appendf(nil, "line %d", n), Format: message.Text}
}

func (j *journal) add(lines ...int) {
	j.t.Helper()
	for _, n := range lines {
		ct.WantReport(j.t, j.attempt(n, line(n), goOn), message.Success, "")
	}
}

// crash makes an attempt that can do nothing from a step on, and reports whether it came that far.
func (j *journal) crash(n, step int) bool {
	j.t.Helper()
	hasLine := func() bool { return strings.Contains(j.read(), string(line(n).Bytes)) }
	had := hasLine()
	r := j.attempt(n, line(n), func() error {
		if step--; step < 0 {
			return errors.New("crashed")
		}
		return nil
	})
	if r.Outcome == message.Refusal || r.Outcome == message.SendError && !r.Unanswered && hasLine() != had {
		j.t.Errorf("got %+v, and the file holds %q", r, j.read())
	}
	return step < 0
}

func (j *journal) read() string { return contents(j.t, j.dir)["log"] }

// take is a reader that moves the file away and deletes it.
func (j *journal) take() string {
	text := j.read()
	if err := os.Remove(j.path()); !errors.Is(err, fs.ErrNotExist) {
		ct.Must(j.t, err)
	}
	return text
}

// wantOnce fails unless text is the lines from 1 to n, in any order.
func wantOnce(t *testing.T, text string, n int) {
	t.Helper()
	var want []string
	for i := range n {
		want = append(want, fmt.Sprintf("line %d\n", i+1))
	}
	if !slices.Equal(slices.Sorted(strings.Lines(text)), slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %q, want each of %d lines once", text, n)
	}
}

func TestAnAppendOutlivesTwoCrashesAtAnySteps(t *testing.T) {
	for first, more := 0, true; more; first++ {
		for second, again := 0, true; again; second += 3 {
			j := newJournal(t)
			more, again = j.crash(1, first), j.crash(2, second)
			j.add(3, 2, 1, 3)
			wantOnce(t, j.read(), 3)
			if left := contents(t, filepath.Join(j.dir, ledgerName)); len(j.Notices()) > 0 || strings.Contains(fmt.Sprint(left), "line") {
				t.Fatalf("crashes at %d and %d left %q, with the notices %v", first, second, left, j.Notices())
			}
		}
	}
}

func TestAReaderTakesTheFileAfterACrash(t *testing.T) {
	for _, n := range []int{1, 2} { // in a new file, and after another line
		for step, more := 0, true; more; step++ {
			j := newJournal(t)
			if n == 2 {
				j.add(1)
			}
			more = j.crash(n, step)
			taken := j.take()
			j.add(3, 2, 1)
			whole := taken[:strings.LastIndex(taken, "\n")+1]
			wantOnce(t, whole+j.read(), 3)
			if whole != taken && len(j.Notices()) != 1 {
				t.Errorf("the reader got %q, with the notices %v", taken, j.Notices())
			}
		}
	}
}

func TestAFileThatIsEmptiedOrRewrittenAfterACrashIsNotDamaged(t *testing.T) {
	for _, content := range []string{"", "other text, which is longer\n"} {
		for step, more := 0, true; more; step++ {
			j := newJournal(t)
			j.add(1)
			more = j.crash(2, step)
			taken := j.read()
			ct.Must(t, os.WriteFile(j.path(), []byte(content), 0o600))
			j.add(1, 2)
			had := strings.Contains(taken, "line 2\n")
			got := j.read()
			once, doubled := got == content && had || got == content+"line 2\n" && !had, got == content+"line 2\n" && had
			if noticed := doubled && len(j.Notices()) == 1; !once && !noticed {
				t.Errorf("after %q came %q, with the notices %v", taken, got, j.Notices())
			}
		}
	}
}

func TestAWriterThatIsHeldUpAtAnyStepDoesNoHarm(t *testing.T) {
	for _, meanwhile := range [][]int{{2}, {3, 1, 4}, {2, 3, 4, 5, 6, 7, 8, 9, 10, 11}} {
		for _, takes := range []bool{false, true} {
			for step, left := 0, -1; left < 0; step++ {
				j, taken := newJournal(t), ""
				left = step
				ct.WantReport(t, j.attempt(1, line(1), func() error {
					if left--; left == -1 {
						if j.add(meanwhile...); takes {
							taken = j.take()
						}
					}
					return nil
				}), message.Success, "")
				j.add(append(meanwhile, 1, 2, 3, 4)...)
				wantOnce(t, taken+j.read(), max(4, slices.Max(meanwhile)))
			}
		}
	}
}

func TestDestinationsShareAFile(t *testing.T) {
	const writers, each = 4, 25
	j := newJournal(t)
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for i := range each {
				j.add(w*each + i + 1)
			}
		})
	}
	group.Wait()
	wantOnce(t, j.read(), writers*each)
	j.add(writers*each + 1)
	if left := contents(t, filepath.Join(j.dir, ledgerName)); len(left) != keptTurns {
		t.Errorf("the ledger holds %q", left)
	}
}

// A hasty is the disk, but its next listings miss every claim.
type hasty struct {
	disk
	misses *int
}

func (h hasty) List(dir string) ([]string, error) {
	if *h.misses--; *h.misses >= 0 {
		return nil, nil
	}
	return h.disk.List(dir)
}

func TestAListingThatMissesTheLastTurnIsMadeAgain(t *testing.T) {
	j, misses := newJournal(t), 2
	j.add(1, 2, 3)
	if l, err := openLedger(hasty{misses: &misses}, j.dir); l.turn != 3 {
		t.Errorf("got turn %d and %v", l.turn, err)
	}
}

func TestOrdinaryTrafficDoesNotPushOutADoubtfulKey(t *testing.T) {
	j := newJournal(t)
	for step := 0; j.read() == ""; step++ {
		j.crash(1, step)
	}
	j.add(2)
	// The bucket fills with later keys.
	l, key := ledger{dir: filepath.Join(j.dir, ledgerName)}, fingerprintOf(ct.Request(1, line(1)).Key)
	ct.Must(t, os.WriteFile(l.bucket(key), bytes.Repeat([]byte{1}, bucketSize), 0o600))
	j.add(1)
	wantOnce(t, j.read(), 2)
}

func TestAFullBucketGivesUpItsOldestKey(t *testing.T) {
	var slots []byte
	for n := range bucketSize / slotSize {
		key := fingerprintOf(fmt.Sprint(n))
		slots = binary.BigEndian.AppendUint64(append(slots, key[:]...), uint64(n+505)%512)
	}
	if offset, found := slotFor(slots, fingerprintOf("new")); offset != 7*slotSize || found {
		t.Errorf("got %d and %t", offset, found)
	}
}

func TestLineEnds(t *testing.T) {
	for _, test := range []struct {
		format                message.Format
		lineEnd               LineEnd
		before, want, refusal string
		messages              []string
	}{
		{format: message.Text, messages: []string{"a", "b\n", "c\r\nd", "a"}, want: "a\nb\nc\r\nd\r\na\n"},
		{format: message.JSON, before: "{}", messages: []string{"\uFEFF[]"}, want: "{}\n[]\n"},
		{format: message.HL7, messages: []string{"MSH\rPID", "MSH\rPID\r"}, want: "MSH\rPID\rMSH\rPID\r"},
		{format: message.HL7, lineEnd: LineEndCRLF, messages: []string{"MSH\rPID\r"}, want: "MSH\rPID\r\n"},
		{format: message.Binary, messages: []string{"\x00", "", "b"}, want: "\x00b"},
		{format: message.Binary, lineEnd: LineEndLF, messages: []string{"a", "b"}, want: "a\nb\n"},
		{format: message.CSV, messages: []string{"id,\"a\nb\"\n1,2\n", "id,\"a\nb\"\n3,4"}, want: "id,\"a\nb\"\n1,2\n3,4\n"},
		{format: message.CSV, lineEnd: LineEndCRLF, messages: []string{"id\n1\n", "id\n2\n"}, want: "id\r\n1\r\n2\r\n"},
		{format: message.CSV, before: "\uFEFFid", messages: []string{"id\n1\n"}, want: "\uFEFFid\n1\n"},
		{format: message.CSV, lineEnd: LineEndNone, messages: []string{"id\n1", "id\n2"}, want: "id\n1id\n2"},
		{format: message.CSV, before: "id,ward\n", messages: []string{"id\n1\n"}, want: "id,ward\n", refusal: "header"},
		{format: message.Text, messages: []string{"\xff\xfea\x00"}, refusal: "UTF-16"},
	} {
		j, outcome := newJournal(t), message.Success
		if j.lineEnd = test.lineEnd; test.refusal != "" {
			outcome = message.Refusal
		}
		ct.Must(t, os.WriteFile(j.path(), []byte(test.before), 0o600))
		for n, text := range test.messages {
			ct.WantReport(t, j.attempt(n, message.Payload{Bytes: []byte(text), Format: test.format}, goOn), outcome, test.refusal)
		}
		if got := j.read(); got != test.want {
			t.Errorf("%q gave %q, want %q", test.messages, got, test.want)
		}
	}
}

func TestASourceLeavesTheLedgerAlone(t *testing.T) {
	withInbox(t, func(t *testing.T, b *inbox) {
		folder := Destination{Volume: disk{}, Dir: b.dir, Name: ct.Template(t, "log"), Writing: Writing{IfExists: Append}}
		ct.WantReport(t, folder.New(connector.Env{}).Send(t.Context(), ct.Request(1, line(1))), message.Success, "")
		b.start()
		b.polls(4)
		b.wantStored("line 1\n")
	})
}
