package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// A call is one system call, with the lines of the trace on which it began and returned.
type call struct {
	text         string
	began, ended int
}

var traceLine = regexp.MustCompile(`^(\d+) +(<\.\.\. )?(.*)`)

func parseTrace(trace string) (calls []call) {
	unfinished := map[string]int{} // by thread
	for n, line := range strings.Split(trace, "\n") {
		switch m := traceLine.FindStringSubmatch(line); {
		case m == nil:
		case m[2] != "":
			c := &calls[unfinished[m[1]]]
			c.text, c.ended = c.text+m[3], n
		default:
			unfinished[m[1]] = len(calls)
			calls = append(calls, call{m[3], n, n})
		}
	}
	return calls
}

// TestEveryAcknowledgementFollowsASync follows each message through the system
// calls: it is read, written to the WAL, the WAL is synced, and only then is its
// sender answered. Deliveries flow meanwhile, and their commits are not synced.
func TestEveryAcknowledgementFollowsASync(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	strace, lab := testenv.Program(t, "strace", "strace"), newPeer(t, "http", "ok")
	p := newProject(t, `
channels:
	adt:
		source:
			mllp: {listen: "127.0.0.1:0"}
		destinations: &lab
			lab:
				http: {url: %q}
	orders:
		source:
			http: {listen: "127.0.0.1:0"}
		destinations: *lab`, lab.URL()).volume()
	e := p.spawn(strace, "-f", "-y", "-s", "300000", "-o", "trace", "-e", "trace=read,write,pwrite64,fsync,fdatasync",
		"sh", "-c", `echo $$ >pid && exec "$0" run`, p.binary).ready()
	traced := must(t, func() (*os.Process, error) {
		pid, _ := strconv.Atoi(strings.TrimSpace(p.read("pid")))
		return os.FindProcess(pid)
	})
	t.Cleanup(func() { _ = traced.Kill() }) // strace's death would leave it running

	const each = 100
	overHTTP, overMLLP := map[string]string{}, map[string]string{} // what marks a message, and its acknowledgement
	var sending sync.WaitGroup
	url := e.source("orders")
	sending.Go(func() {
		for n := range each {
			mark := fmt.Sprintf("ORDER%dX", n)
			a, err := request("POST", url, mark)
			var receipt ops.Receipt
			if err != nil || json.Unmarshal([]byte(a.body), &receipt) != nil {
				t.Errorf("the answer was %v, %v", a, err)
			}
			overHTTP[mark] = strings.Trim(strconv.Quote(a.body), `"`)
		}
	})
	s := newMLLPSender(t, e.source("adt"))
	for n := range each {
		mark := fmt.Sprintf("PATIENT%dX", n)
		s.admit(t, admission(n, mark))
		overMLLP[mark] = fmt.Sprintf(`MSA|AA|%d\r`, n)
	}
	sending.Wait()
	equal(t, "deliveries flowed meanwhile", len(lab.all()) > 0, true)
	check(t, traced.Signal(syscall.SIGTERM))
	e.awaitExit()

	calls := parseTrace(p.read("trace"))
	first := func(after int, name *regexp.Regexp, text string) call {
		t.Helper()
		i := slices.IndexFunc(calls, func(c call) bool {
			return c.began > after && name.MatchString(c.text) && strings.Contains(c.text, text)
		})
		if i < 0 {
			t.Fatalf("no call %s with %s follows line %d of the trace", name, text, after)
		}
		return calls[i]
	}
	var (
		reads    = regexp.MustCompile(`^read\(\d+<socket`)
		stores   = regexp.MustCompile(`^(write|pwrite64)\(\d+<[^>]*-wal>`)
		syncs    = regexp.MustCompile(`^f(data)?sync\(\d+<[^>]*-wal>.*= 0$`)
		answers  = regexp.MustCompile(`^write\(\d+<socket`)
		verified = 0
	)
	for _, messages := range []map[string]string{overHTTP, overMLLP} {
		for mark, ack := range messages {
			arrived := first(-1, reads, mark)
			synced := first(first(arrived.ended, stores, mark).ended, syncs, "")
			if answered := first(arrived.ended, answers, ack); answered.began < synced.ended {
				t.Errorf("%s was acknowledged on line %d of the trace, and synced on line %d", mark, answered.began, synced.ended)
			}
			verified++
		}
	}
	equal(t, "messages followed", verified, 2*each)
}
