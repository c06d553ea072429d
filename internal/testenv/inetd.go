package testenv

import (
	"context"
	"net"
	"os"
	"sync"
	"testing"
)

// An inetd serves a site's port by running a program for each connection, which ends with it.
type inetd struct {
	t       testing.TB
	site    *site
	program string
	args    []string
	stop    func()
}

// newInetd returns one that is not started, and that stops when the test ends. If that has failed, the
// site's file named log is shown.
func newInetd(t testing.TB, program string, args ...string) *inetd {
	t.Helper()
	needSiteTools(t)
	siteUser(t)
	site, err := newSite()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(site.remove)
	if err := site.keep(nil, "read -r _", ""); err != nil {
		t.Fatal(err)
	}
	s := &inetd{t: t, site: site, program: program, args: args, stop: func() {}}
	t.Cleanup(func() {
		if s.Stop(); t.Failed() {
			log, _ := os.ReadFile(site.path("log"))
			t.Logf("%s logged:\n%s", program, log[max(0, len(log)-4<<10):])
		}
	})
	return s
}

// Start brings a stopped server back.
func (s *inetd) Start() {
	s.t.Helper()
	listener, err := listenAgain(s.site.address())
	if err != nil {
		s.t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { s.serve(ctx, conn.(*net.TCPConn)) })
		}
	})
	s.stop = func() {
		listener.Close()
		cancel()
		running.Wait()
	}
}

// Stop cuts every connection, and refuses new ones.
func (s *inetd) Stop() { s.stop() }

func (s *inetd) serve(ctx context.Context, conn *net.TCPConn) {
	defer conn.Close()
	socket, err := conn.File()
	if err != nil {
		s.t.Error(err)
		return
	}
	defer socket.Close()
	// Closing our descriptor would leave the program's open.
	defer context.AfterFunc(ctx, func() { _, _ = conn.CloseWrite(), conn.CloseRead() })()
	cmd := s.site.command(s.program, s.args...)
	cmd.Stdin, cmd.Stdout = socket, socket
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Error(err)
	}
}
