package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice-engine/sluice/internal/message"
)

// limitFiles makes every write of the process past size bytes into a file fail.
func (r *process) limitFiles(size uint64) {
	r.t.Helper()
	check(r.t, unix.Prlimit(r.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

func TestWhenNothingCanBeAuditedOnlyStopsGoAhead(t *testing.T) {
	t.Parallel()
	needsStoreInFolder(t)
	p := newProject(t, plainChannel, newPeer(t, "http", "400").URL())
	e := p.start()
	e.await(e.send("adt", admission(1, "7001")), message.Failed)

	e.limitFiles(0)
	for _, command := range [][]string{{"show", "1"}, {"show", "1", "--payload"}, {"list", "--search", "7001"}, {"cancel", "1"}} {
		out := p.refused(1, command...)
		contains(t, out, "audit log")
		lacks(t, out, "SAMPLE")
	}
	contains(t, p.refused(1, "queue", "stop", "adt/lab"), "is stopped on this node")
	contains(t, p.refused(1, "channel", "stop", "adt"), "is stopped on this node")
	contains(t, p.refused(1, "channel", "start", "adt"), "audit log")
	e.awaitOutput(`actor=@local action="queue stop" subject=adt/lab`)
	stopped := func(when string) {
		t.Helper()
		equal(t, "the states "+when, []message.Status{e.channel("adt").State, e.queue("adt/lab").State}, []message.Status{message.Stopped, message.Stopped})
	}
	stopped("on a full disk")

	e.limitFiles(unix.RLIM_INFINITY)
	p.run("retry", "1")
	e.await(1, message.Suspended) // which is how the store sees it
	e.stop()
	e = p.start()
	stopped("after a restart")
}
