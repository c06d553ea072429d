package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/datadir"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// A process is a command that runs beside a test, and is killed at its end.
type process struct {
	*project
	cmd    *exec.Cmd
	output transcript // standard output and error together
	done   chan struct{}
}

// A transcript is output that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func (p *project) spawn(program string, args ...string) *process {
	p.t.Helper()
	r := &process{project: p, cmd: p.command(context.Background(), program, args...), done: make(chan struct{})}
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	check(p.t, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait() // its state says how it ended
		close(r.done)
	}()
	p.t.Cleanup(func() {
		r.kill()
		text := r.output.String()
		if strings.Contains(text, "DATA RACE") || strings.Contains(text, "panic") {
			p.t.Errorf("%s raced or panicked:\n%s", args, text)
		} else if p.t.Failed() {
			p.t.Logf("%s printed:\n%s", args, text[max(len(text)-4000, 0):])
		}
	})
	return r
}

// awaitOutput waits until the process has printed text.
func (r *process) awaitOutput(text string) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("it printed %q", text), func() bool {
		select {
		case <-r.done:
			if !strings.Contains(r.output.String(), text) {
				r.t.Fatalf("it ended without printing %q", text)
			}
		default:
		}
		return strings.Contains(r.output.String(), text)
	})
}

func (r *process) signal(s os.Signal) {
	r.t.Helper()
	check(r.t, r.cmd.Process.Signal(s))
}

// kill is kill -9.
func (r *process) kill() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.done
}

// stop sends SIGTERM, and requires a clean exit.
func (r *process) stop() {
	r.t.Helper()
	r.signal(syscall.SIGTERM)
	r.awaitExit()
}

func (r *process) awaitExit() {
	r.t.Helper()
	if <-r.done; !r.cmd.ProcessState.Success() {
		r.t.Fatalf("it ended with %s", r.cmd.ProcessState)
	}
}

// An engine is sluice run.
type engine struct {
	*process
	api        *api.Client
	url, token string
}

// start runs the project's engine, and returns once it is ready.
func (p *project) start(args ...string) *engine {
	p.t.Helper()
	return p.spawn(p.binary, append([]string{"run"}, args...)...).ready()
}

// ready waits for a process that is sluice run.
func (r *process) ready() *engine {
	r.t.Helper()
	r.awaitOutput("ready")
	e := &engine{process: r}
	var err error
	e.url, e.token, err = datadir.Endpoint(r.path(datadir.Name))
	check(r.t, err)
	e.api, err = api.NewClient(e.url, e.token)
	check(r.t, err)
	return e
}

func (e *engine) status() ops.Status {
	e.t.Helper()
	return must(e.t, func() (ops.Status, error) { return e.api.Status(context.Background()) })
}

func named[T any](e *engine, all []T, name string, nameOf func(T) string) T {
	e.t.Helper()
	i := slices.IndexFunc(all, func(v T) bool { return nameOf(v) == name })
	if i < 0 {
		e.t.Fatalf("the status has no %q", name)
	}
	return all[i]
}

func (e *engine) channel(name string) ops.Channel {
	e.t.Helper()
	return named(e, e.status().Channels, name, func(c ops.Channel) string { return c.Name })
}

func (e *engine) queue(name string) ops.Queue {
	e.t.Helper()
	return named(e, e.status().Queues, name, func(q ops.Queue) string { return q.Name })
}

// destination returns the state of CHANNEL/DESTINATION.
func (e *engine) destination(address string) ops.Destination {
	e.t.Helper()
	channel, name, _ := strings.Cut(address, "/")
	return named(e, e.channel(channel).Destinations, name, func(d ops.Destination) string { return d.Name })
}

// source returns the URL on which a channel's source listens.
func (e *engine) source(channel string) (url string) {
	e.t.Helper()
	eventually(e.t, channel+" listens", func() bool {
		url = e.channel(channel).Sources[0].Address
		return url != ""
	})
	return url
}

// send gives each body to a channel through the API, and returns the last one's ID.
func (e *engine) send(channel string, bodies ...string) (id message.ID) {
	e.t.Helper()
	for _, body := range bodies {
		receipt, err := e.api.Send(context.Background(), channel, ops.Submission{}, []byte(body))
		check(e.t, err)
		id = receipt.ID
	}
	return id
}

func (e *engine) show(id message.ID) ops.Detail {
	e.t.Helper()
	return must(e.t, func() (ops.Detail, error) { return e.api.Show(context.Background(), id) })
}

// await waits until a delivery is in a state, and returns it.
func (e *engine) await(id message.ID, state message.State) (d ops.Detail) {
	e.t.Helper()
	eventually(e.t, fmt.Sprintf("delivery %d is %s", id, state), func() bool {
		d = e.show(id)
		return d.State == state
	})
	return d
}

// awaitAttempts waits until a delivery has had at least n attempts, and returns it.
func (e *engine) awaitAttempts(id message.ID, n int) (d ops.Detail) {
	e.t.Helper()
	eventually(e.t, fmt.Sprintf("delivery %d has had %d attempts", id, n), func() bool {
		d = e.show(id)
		return d.Attempts >= n
	})
	return d
}

// drained waits until nothing waits for CHANNEL/DESTINATION, and returns its state.
func (e *engine) drained(address string) (d ops.Destination) {
	e.t.Helper()
	defer func() {
		if d.Backlog > 0 {
			e.t.Logf("%s is left as %+v", address, d)
		}
	}()
	eventually(e.t, address+" has no backlog", func() bool {
		d = e.destination(address)
		return d.Backlog == 0
	})
	return d
}
