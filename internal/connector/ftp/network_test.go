package ftp

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	ft "github.com/sluice-engine/sluice/internal/connector/connectortest/foldertest"
	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/message"
)

// A gateway stands before a server without TLS, as a firewall does, and carries its data connections too.
type gateway struct {
	t *testing.T
	// alter, if it is set, changes the whole of what a data connection carries.
	alter atomic.Pointer[func([]byte) []byte]
	// admits has the server say that a download failed, in place of its usual success.
	admits atomic.Bool
	// logins counts the clients that have come. With onlyOne, all but the first are hung up on.
	logins  atomic.Int32
	onlyOne atomic.Bool
}

func (s *site) gateway() *gateway {
	g, listener, server := &gateway{t: s.t}, ct.Listen(s.t, "127.0.0.1:0"), s.server.Address
	s.server.Address = listener.Addr().String()
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if g.logins.Add(1) > 1 && g.onlyOne.Load() {
				client.Close()
				continue
			}
			go join(client, server, func(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) }, g.carryReplies)
		}
	}()
	return g
}

// join connects a client to a server, until either direction ends.
func join(client net.Conn, address string, up, down func(to io.Writer, from io.Reader)) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		up(server, client)
		server.Close()
	}()
	down(client, server)
}

func (g *gateway) carryReplies(client io.Writer, server io.Reader) {
	for lines := bufio.NewScanner(server); lines.Scan(); {
		line, port := lines.Text(), 0
		if _, err := fmt.Sscanf(line, "229 Entering Extended Passive Mode (|||%d|)", &port); err == nil {
			listener := ct.Listen(g.t, "127.0.0.1:0")
			go func() {
				if conn, err := listener.Accept(); err == nil {
					join(conn, fmt.Sprint("127.0.0.1:", port), g.carryData, g.carryData)
				}
			}()
			line = fmt.Sprintf("229 (|||%d|)", listener.Addr().(*net.TCPAddr).Port)
		}
		if g.admits.Load() && line == "226 Transfer complete." {
			line = "451 Local error."
		}
		fmt.Fprintf(client, "%s\r\n", line)
	}
}

func (g *gateway) carryData(to io.Writer, from io.Reader) {
	data, _ := io.ReadAll(from) // The direction that is not used ends in an error.
	if alter := g.alter.Load(); alter != nil {
		data = (*alter)(data)
	}
	_, _ = to.Write(data)
}

// cut drops the second half of any message, so that both ends see a transfer that ended well.
func cut(data []byte) []byte {
	if bytes.HasPrefix(data, []byte("MSH")) {
		return data[:len(data)/2]
	}
	return data
}

func TestACutDownloadIsNoMessageAndIsNotOvertaken(t *testing.T) {
	t.Parallel()
	s, in := newSite(t, None), ct.NewInlet()
	g := s.gateway()
	g.alter.Store(new(cut))
	ct.Must(t, s.Put("a.hl7", sample(1)))
	ct.Must(t, s.Put("b.txt", "newer"))
	for _, admits := range []bool{true, false} {
		g.admits.Store(admits)
		if err := s.start(in).Wait(); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Errorf("Run returned %v", err)
		}
	}
	ft.WantStored(t, in)
	g.alter.Store(nil)
	s.start(in)
	in.AwaitMessages(t, 2)
	ft.WantStored(t, in, sample(1), "newer")
}

func TestABacklogIsTakenInOrderWithOrWithoutASecondLogin(t *testing.T) {
	t.Parallel()
	for _, onlyOne := range []bool{false, true} {
		s, in := newSite(t, None), ct.NewInlet()
		g := s.gateway()
		g.onlyOne.Store(onlyOne)
		var bodies []string
		files := map[string]string{}
		for n := range 40 {
			name := fmt.Sprintf("%02d.hl7", n)
			bodies, files[name] = append(bodies, sample(n)), sample(n)
			ct.Must(t, s.Put(name, sample(n)))
		}
		s.start(in)
		in.AwaitReady(t, 1)
		ft.WantStored(t, in, bodies...)
		ft.WantFiles(t, s, "done", files)
		if logins, notices := g.logins.Load(), in.Notices(); logins != 2 || len(notices) > 0 {
			t.Errorf("got %d logins, and the notices %v", logins, notices)
		}
	}
}

func TestACutUploadNeverHasItsName(t *testing.T) {
	t.Parallel()
	s := newSite(t, None)
	g, d := s.gateway(), s.open("a.hl7", folder.Fail)
	g.alter.Store(new(cut))
	ct.WantReport(t, send(t, d, 1), message.SendError, "cut short")
	if part, isThere := s.Files(".")["a.hl7"]; isThere {
		t.Errorf("the file holds %q", part)
	}
	g.alter.Store(nil)
	ct.WantReport(t, send(t, d, 1), message.Success, "")
	ft.WantFiles(t, s, ".", map[string]string{"a.hl7": sample(1)})
}

func TestACutAppendIsCompleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, None)
	g, d := s.gateway(), s.open("a.hl7", folder.Append)
	for n := range 2 {
		g.alter.Store(new(cut))
		ct.WantReport(t, send(t, d, n), message.SendError, "cut short")
		g.alter.Store(nil)
		ct.WantReport(t, send(t, d, n), message.Success, "")
	}
	ft.WantFiles(t, s, ".", map[string]string{"a.hl7": sample(0) + sample(1)})
}

func TestAFileIsTakenThoughItsLineOfTheListingCannotBeRead(t *testing.T) {
	t.Parallel()
	s, in := newSite(t, None), ct.NewInlet()
	s.gateway().alter.Store(new(func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("rw"), []byte(" ? ")) }))
	s.vsftpd.Mkdir(s.server.Dir + "/a folder")
	ct.Must(t, s.Put("b.txt", "found"))
	s.start(in)
	in.AwaitReady(t, 2)
	ft.WantStored(t, in, "found")
	if notices := in.Notices(); len(notices) > 0 {
		t.Errorf("got the notices %v", notices)
	}
}

func TestASilentTransferTimesOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, None)
	s.server.Timeout = 300 * time.Millisecond
	s.gateway().alter.Store(new(func(data []byte) []byte { <-t.Context().Done(); return data }))
	ct.WantReport(t, send(t, s.open("", folder.Fail), 1), message.SendError, "timed out")
	if err := s.start(ct.NewInlet()).Wait(); err == nil || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("Run returned %v", err)
	}
}

func TestAPassiveAddressThatPointsElsewhereIsIgnored(t *testing.T) {
	t.Parallel()
	s := newSite(t, None)
	s.vsftpd.Configure("cmds_denied=EPSV", "pasv_address=127.0.0.2")
	ct.WantReport(t, send(t, s.open("a", folder.Fail), 1), message.Success, "")
}
