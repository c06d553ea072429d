package testenv

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// serverUser runs the database servers in place of root, which they refuse.
const serverUser = "postgres"

// A site is the folder and the port of one server.
type site struct {
	dir  string
	port int
	// reservation listens on the port below, which keeps other sites off this one
	// while its server is stopped.
	reservation net.Listener
	keeper      *exec.Cmd
	lifeline    io.Closer // the keeper's input
}

func newSite() (s *site, err error) {
	s = &site{}
	if err := s.reservePort(); err != nil {
		return nil, err
	}
	// The server's user may not reach into a test's own temporary folder.
	if s.dir, err = os.MkdirTemp("", "sluice-server-"); err == nil {
		err = handOver(s.dir)
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

// reservePort takes a port below those that the system hands out by itself, and
// above those of the end-to-end tests.
func (s *site) reservePort() error {
	const first, pairs = 30_000, 1_300
	listen := func(port int) (net.Listener, error) { return net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)) }
	// A child that is forked meanwhile would keep the port for a moment.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, pair := range rand.Perm(pairs) {
		s.port = first + 2*pair + 1
		reservation, err := listen(s.port - 1)
		if err != nil {
			continue
		}
		if trial, err := listen(s.port); err == nil {
			s.reservation = reservation
			return trial.Close()
		}
		_ = reservation.Close()
	}
	return errors.New("no port is free")
}

func handOver(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	owner, err := user.Lookup(serverUser)
	if err != nil {
		return err
	}
	id, err := strconv.Atoi(owner.Uid)
	if err != nil {
		return err
	}
	return os.Chown(path, id, -1)
}

func (s *site) write(name, content string) error {
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	return handOver(path)
}

// command returns a command that runs in the folder, as the server's user.
func (s *site) command(program string, args ...string) *exec.Cmd {
	if os.Geteuid() == 0 {
		program, args = "setpriv", append([]string{"--reuid", serverUser, "--regid", serverUser, "--clear-groups", program}, args...)
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	return cmd
}

// keep starts a shell script that should stop the server when its input ends,
// which it does even if this process is killed. The folder is removed after it.
func (s *site) keep(stderr io.Writer, script, arg string) (err error) {
	keeper := s.command("sh", "-c", `trap '' HUP INT TERM; `+script+`; rm -rf "$2"`, "sh", arg, s.dir)
	keeper.Stderr = stderr
	if s.lifeline, err = keeper.StdinPipe(); err != nil {
		return err
	}
	if err = keeper.Start(); err == nil {
		s.keeper = keeper
	}
	return err
}

func (s *site) remove() {
	if s.keeper != nil {
		_ = s.lifeline.Close()
		_ = s.keeper.Wait()
	}
	_ = os.RemoveAll(s.dir)
	_ = s.reservation.Close()
}

// needSiteTools finds the programs that start a server and clear up after it.
func needSiteTools(t testing.TB) {
	t.Helper()
	Program(t, "sh", "dash")
	Program(t, "rm", "coreutils")
	if os.Geteuid() == 0 {
		Program(t, "setpriv", "util-linux")
	}
}
