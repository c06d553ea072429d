package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/store"
)

// volumeOf adds up what sluice stats gives for the channel adt, since a test may straddle the end of an hour.
func volumeOf(p *project, flags ...string) (sum store.Volume) {
	p.t.Helper()
	for _, v := range lines[ops.ChannelVolume](p, append([]string{"stats", "adt"}, flags...)...) {
		sum.Add(v.Volume)
	}
	return sum
}

const countedChannel = `
retention: 1s
channels:
	adt:
		destinations:
			archive: {log: {}, filter: 'msg.get("PID-3.1") != "0"'}
			picky: {log: {}, filter: 'msg.get("PID-3.1") == "9"', transform: 'throw new Error("no")'}`

func TestVolumesOutlastKillsAndRetention(t *testing.T) {
	t.Parallel()
	p := newProject(t, countedChannel).volume()
	p.env = append(p.env, "TZ=Asia/Kathmandu")
	e := p.start()
	e.send("adt", admission(1, "1"), admission(2, "0"))
	e.drained("adt/archive")
	between := time.Now().Format(time.RFC3339Nano)
	last := e.send("adt", admission(3, "9"))
	equal(t, "since then", listedIDs(p, "--since", between), []message.ID{last, last + 1})
	equal(t, "the failed until then", listedIDs(p, "--state", "failed", "--until", between), nil)
	contains(t, p.refused(2, "list", "--since", "1h", "--until", "2h"), "--until is earlier than --since")

	e = e.crash()
	e.drained("adt/archive")
	eventually(t, "retention removes the first two", func() bool { return len(listedIDs(p, "--until", between)) == 0 })
	want := store.Volume{Received: 3, Delivered: 2, Failed: 1, Filtered: 1}
	equal(t, "by hour", volumeOf(p), want)
	equal(t, "by day", volumeOf(p, "--by", "day"), want)
	equal(t, "the day before", volumeOf(p, "--until", "1d"), store.Volume{})
	contains(t, p.run("stats", "--by", "day", "--json"), `T00:00:00+05:45"`)
	contains(t, p.run("stats"), "RECEIVED", ":00 +05:45")
	contains(t, p.refused(1, "stats", "atd"), "adt")

	v := visit(t, e.run("console"))
	page := v.get(v.get("/channels/adt").target("Its volumes"))
	contains(t, page.text, "Received: 3", "Delivered: 2", "Failed: 1")
	equal(t, "the days", strings.Count(v.get(page.target("By day")).body, `<th scope="row">`), 1+store.VolumeDays)
}

func TestVolumesAddUpOverNodes(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	east, west := newProject(t, countedChannel), newProject(t, countedChannel)
	west.env = append(west.env, "SLUICE_STORE="+east.usePostgres())
	east.binary, west.binary = east.fast, west.fast
	nodes := []*engine{east.start(), west.start()}
	for n := range 20 {
		nodes[n%2].send("adt", admission(n, "1"))
	}
	for _, e := range nodes {
		eventually(t, "a node has all the volumes", func() bool { return volumeOf(e.project) == store.Volume{Received: 20, Delivered: 20} })
	}
}

func TestConsoleFoldsHundredsOfChannels(t *testing.T) {
	t.Parallel()
	var config strings.Builder
	for n := range 500 {
		fmt.Fprintf(&config, "\n\tfeed%03d: {destinations: {a: {log: {}}, b: {log: {}}, c: {log: {}, queue: {mode: fifo}}}}", n)
	}
	e := newProject(t, "channels:%s", config.String()).volume().start()
	e.run("queue", "stop", "feed499/c")
	v := visit(t, e.run("console"))

	_, rows, _ := strings.Cut(v.get("/").body, "<tbody>")
	first, _, _ := strings.Cut(rows, "</tr>")
	contains(t, first, "feed499", "Queue feed499/c is stopped")
	contains(t, v.get("/queues").text, "feed499/c")
	for _, path := range []string{"/", "/queues", "/policies"} {
		found := v.get(path + "?name=FEED321").text
		contains(t, found, "feed321")
		lacks(t, found, "feed000")
	}
	for _, path := range []string{"/", "/queues", "/nodes", "/channels/feed000"} {
		if size := len(v.request("GET", path, "", "HX-Request: true").body); size > 80<<10 {
			t.Errorf("a live update of %s has %d bytes", path, size)
		}
	}
}
