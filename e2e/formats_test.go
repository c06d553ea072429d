package e2e

import (
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/testenv"
)

var writeFormat = flag.Bool("write-format", false, "write the test stores of the newest format; a released one must never be written again")

const formatProject = `
retention: off
channels:
	adt:
		index: {patient: PID-3.1}
		destinations:
			lab:
				mllp: {address: %q}
				filter: msg.get("PID-3.1") != "nobody"
				transform: msg.set("MSH-5", "LAB")
				queue: {mode: in_order}
	paused:
		destinations:
			out:
				log:`

// A storedForm is one way in which users keep a store. There is a test file of it for each format.
type storedForm struct {
	name, extension string
	// install gives a project the store that a test file holds.
	install func(p *project, content string)
	// restored is set if install brings the store to the newest format, and leaves its channels stopped.
	restored bool
}

var storedForms = []storedForm{
	{"file", "db", func(p *project, content string) {
		needsStoreInFolder(p.t)
		p.write(".sluice/sluice.db", content)
	}, false},
	{"schema", "sql", func(p *project, content string) {
		needsStoreInFolder(p.t)
		must(p.t, func() (string, error) { return testenv.SQL(p.usePostgres(), content) })
	}, false},
	{"backup", "backup", func(p *project, content string) {
		p.write("backup.db", content)
		p.run("restore", "backup.db")
	}, true},
}

func formatFile(format int, extension string) string {
	return filepath.Join("testdata", fmt.Sprintf("format-%d.%s.gz", format, extension))
}

// TestEveryReleasedFormatOpensWhole runs the binary on a store of each format, in each form.
// All of them hold the story of playStory.
func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	t.Parallel()
	newest := len(must(t, func() ([]string, error) {
		return filepath.Glob(filepath.Join(testenv.Root(), "internal/store/sqlite/migrations/*.sql"))
	}))
	equal(t, "there is a format", newest > 0, true)
	if *writeFormat {
		writeStores(t, newest)
	}
	for format := 1; format <= newest; format++ {
		for _, form := range storedForms {
			t.Run(fmt.Sprint(format, "/", form.name), func(t *testing.T) {
				lab := newPeer(t, "mllp", "ok")
				p := newProject(t, formatProject, lab.address)
				form.install(p, unpacked(t, formatFile(format, form.extension)))
				e := p.start()
				if form.restored {
					p.run("channel", "start", "adt")
				} else if format < newest {
					contains(t, e.output.String(), "from_format="+fmt.Sprint(format), `stage="moving the unfinished deliveries"`, "the store is upgraded")
				}
				holdsTheStory(e, lab)
				contains(t, p.run("audit", "verify"), "is whole")
				alterStore(p, "UPDATE audit SET actor = 'other' WHERE id = 1")
				contains(t, p.refused(1, "audit", "verify"), "entry 1 was changed")
			})
		}
	}
}

func writeStores(t *testing.T, format int) {
	p := newProject(t, "")
	playStory(p)
	pack(t, formatFile(format, "db"), p.read(".sluice/sluice.db"))
	p.run("backup", "backup.db")
	pack(t, formatFile(format, "backup"), p.read("backup.db"))

	p = newProject(t, "")
	database := p.usePostgres()
	playStory(p)
	dump := must(t, exec.Command("pg_dump", "--inserts", "--no-owner", "--no-privileges", database).Output)
	// The lines that begin with a backslash are for psql alone.
	pack(t, formatFile(format, "sql"), regexp.MustCompile(`(?m)^\\.*`).ReplaceAllString(string(dump), ""))
}

func playStory(p *project) {
	p.configure(formatProject, newPeer(p.t, "mllp", "AR,ok,AE").address)
	e := p.start("--node", "one")
	p.run("queue", "stop", "adt/lab") // so that no alert takes an id among them
	e.send("adt", admission(1, "7001"), admission(2, "nobody"), admission(3, "7003"), admission(4, "7003"))
	p.run("queue", "start", "adt/lab")
	e.await(3, message.Failed)
	p.write("fixed.hl7", admission(3, "7333"))
	p.run("edit", "3", "--file", "fixed.hl7")
	p.run("override", "set", "Interface.MaxAttempts", "adt/lab", "77")
	p.run("queue", "set", "adt/lab", "--priority", "8")
	p.run("channel", "stop", "paused")
	p.run("token", "create", "monitor", "--role", "viewer")
	e.stop()
}

// pack writes a gzipped file.
func pack(t *testing.T, file, content string) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(t, func() (int, error) { return io.WriteString(w, content) })
	check(t, w.Close())
	check(t, os.WriteFile(file, packed.Bytes(), 0o644))
}

// unpacked returns the content of a gzipped file.
func unpacked(t *testing.T, file string) string {
	packed := must(t, func() ([]byte, error) { return os.ReadFile(file) })
	r := must(t, func() (*gzip.Reader, error) { return gzip.NewReader(bytes.NewReader(packed)) })
	return string(must(t, func() ([]byte, error) { return io.ReadAll(r) }))
}

// holdsTheStory checks all that playStory stored, and that the engine can go on from there.
func holdsTheStory(e *engine, lab *peer) {
	p, t := e.project, e.t
	p.run("verify")
	var deliveries []string
	for _, d := range lines[ops.Delivery](p, "list") {
		deliveries = append(deliveries, fmt.Sprint(d.ID, " ", d.State, " ", d.Attempts))
	}
	equal(t, "deliveries", deliveries, []string{"1 delivered 2", "2 filtered 0", "3 failed 1", "4 suspended 0"})
	toLab := strings.NewReplacer("|SLUICE|", "|LAB|")
	equal(t, "the original", p.run("show", "3", "--original"), admission(3, "7003"))
	equal(t, "the version before the edit", p.run("show", "3", "--payload-version", "1"), toLab.Replace(admission(3, "7003")))
	contains(t, e.show(1).History[0].Reply.Text, "MSA|AR|1")
	equal(t, "by index", listedIDs(p, "--where", "patient=7003"), []message.ID{3, 4})
	q := e.queue("adt/lab")
	equal(t, "the queue", fmt.Sprint(q.State, " ", q.BlockedBy, " ", q.Priority), "blocked 3 8")
	equal(t, "the channel", e.channel("paused").State, message.Stopped)
	contains(t, p.run("override", "list")+p.run("token", "list")+p.run("audit"), "77", "monitor", "edit")

	p.run("queue", "start", "adt/lab")
	equal(t, "a new id follows the alerts'", e.send("adt", admission(5, "7005")) > 5, true)
	e.drained("adt/lab")
	equal(t, "messages", lab.bodies(), []string{admission(3, "7333"), toLab.Replace(admission(4, "7003")), toLab.Replace(admission(5, "7005"))})
}
