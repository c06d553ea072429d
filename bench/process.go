package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	startTime = 3 * time.Minute  // for a server to become ready
	stopTime  = 15 * time.Second // between SIGTERM and SIGKILL
)

// command returns one that runs in dir, in a process group of its own, and
// without the variables that would change Sluice's settings.
func command(ctx context.Context, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "SLUICE_") })
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// output runs a command to its end, and returns what it printed.
func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return out, nil
}

// A process is a server, which logs to a file in its folder.
type process struct {
	cmd     *exec.Cmd
	log     string
	started time.Time
	ended   chan struct{}
	// stop waits until the process has ended. It is an error if it had already.
	stop func() error
}

// server returns a command for [bench.start], which no context kills: the
// servers of a row stop in order.
func server(dir, program string, args ...string) *exec.Cmd {
	return command(context.Background(), dir, program, args...)
}

// start runs a server until the end of the row, and returns once ready says so.
func (b *bench) start(ctx context.Context, cmd *exec.Cmd, ready func(context.Context) bool) (*process, error) {
	log, err := os.OpenFile(filepath.Join(cmd.Dir, "log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	p := &process{cmd: cmd, log: log.Name(), started: time.Now(), ended: make(chan struct{})}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = cmd.Wait() // its state says how it ended
		close(p.ended)
	}()
	p.stop = sync.OnceValue(p.terminate)
	b.atEndOfRow(p.stop)
	b.log.Printf("  process %d runs in %s", cmd.Process.Pid, cmd.Dir)
	return p, p.await(ctx, ready)
}

// await polls until ready says so.
func (p *process) await(ctx context.Context, ready func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	for tick := time.Tick(5 * time.Millisecond); !ready(ctx); {
		select {
		case <-tick:
		case <-p.ended:
			return errors.New("a server ended as it started") // stop says more
		case <-ctx.Done():
			return p.failure(fmt.Sprintf("is not ready: %v", context.Cause(ctx)))
		}
	}
	return nil
}

func (p *process) terminate() error {
	select {
	case <-p.ended:
		return p.failure(fmt.Sprintf("ended by itself, with %s", p.cmd.ProcessState))
	default:
	}
	group := -p.cmd.Process.Pid // it includes what strace runs
	_ = syscall.Kill(group, syscall.SIGTERM)
	select {
	case <-p.ended:
		return nil
	case <-time.After(stopTime):
		_ = syscall.Kill(group, syscall.SIGKILL)
		<-p.ended
		return p.failure("had to be killed")
	}
}

// failure quotes the end of the log.
func (p *process) failure(what string) error {
	const quoted = 2000
	log, _ := os.ReadFile(p.log)
	return fmt.Errorf("%s %s\n%s", filepath.Base(p.cmd.Dir), what, log[max(len(log)-quoted, 0):])
}

// readWord returns the content of a small file, or "" if it is not there yet.
func readWord(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(content))
}
