package testenv

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// A Bouncer is a PgBouncer in transaction mode, on loopback.
type Bouncer struct {
	server *PostgresServer
	port   int
}

const bouncerSettings = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = md5
auth_file = users
pool_mode = transaction
; It would otherwise shun a restarted server for 15 seconds.
server_login_retry = 1
; Changing servers often shows up any reliance on one.
server_round_robin = 1
`

// PgBouncer starts one before every database of a server. It lasts as long as t.
func PgBouncer(t testing.TB, server *PostgresServer) *Bouncer {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	program, err := exec.LookPath("/usr/sbin/pgbouncer")
	if err != nil {
		program = Program(t, "pgbouncer", "pgbouncer")
	}
	s, err := newSite()
	check(err)
	t.Cleanup(s.remove)
	check(s.write("users", fmt.Sprintf("%q %q\n", postgresRole, server.password)))
	check(s.write("pgbouncer.ini", fmt.Sprintf(bouncerSettings, server.port, s.port)))

	log, logged, err := os.Pipe()
	check(err)
	defer logged.Close()
	t.Cleanup(func() { _ = log.Close() })
	// Once the shell has closed its own copy, the log ends when PgBouncer does.
	check(s.keep(logged, `"$1" pgbouncer.ini & exec 2>&-; read -r _; kill -KILL $!; wait`, program))
	check(logged.Close())

	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if strings.Contains(lines.Text(), "process up") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return &Bouncer{server, s.port}
		}
	}
	t.Fatalf("pgbouncer did not start:\n%s", &said)
	return nil
}

// URL is [PostgresServer.URL], through the bouncer.
func (b *Bouncer) URL() string { return b.server.url(b.port, "postgres") }

// Database is [PostgresServer.Database], through the bouncer.
func (b *Bouncer) Database(t testing.TB) string {
	t.Helper()
	return b.server.url(b.port, b.server.create(t))
}
