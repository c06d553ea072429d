package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// A postgres is a server on loopback with PostgreSQL's default settings, under
// which each commit is synced.
type postgres struct {
	port     int
	password string
	version  string
}

func (pg *postgres) url(database string) string {
	return fmt.Sprintf("postgres://bench:%s@127.0.0.1:%d/%s?sslmode=disable", pg.password, pg.port, database)
}

// startPostgres runs a new server with some empty databases until the end of the row.
func (b *bench) startPostgres(ctx context.Context, databases ...string) (*postgres, error) {
	initdb, err := findProgram("initdb", "/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off the path
	if err != nil {
		return nil, err
	}
	pg := &postgres{password: rand.Text()}
	if pg.port, err = freePort(); err != nil {
		return nil, err
	}
	dir, err := b.folder("postgres")
	if err != nil {
		return nil, err
	}
	passwordFile := filepath.Join(dir, "password")
	if err := os.WriteFile(passwordFile, []byte(pg.password), 0o600); err != nil {
		return nil, err
	}
	owner, err := b.handOver(dir, passwordFile)
	if err != nil {
		return nil, err
	}

	create := command(ctx, dir, initdb, "--pgdata=data", "--username=bench", "--pwfile=password", "--auth=scram-sha-256", "--no-locale", "--encoding=UTF8", "--no-sync")
	serve := server(dir, filepath.Join(filepath.Dir(initdb), "postgres"), "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(pg.port), "-k", "")
	create.SysProcAttr.Credential, serve.SysProcAttr.Credential = owner, owner
	if _, err := output(create); err != nil {
		return nil, err
	}
	var conn *pgx.Conn
	if _, err := b.start(ctx, serve, func(ctx context.Context) bool {
		conn, err = pgx.Connect(ctx, pg.url("postgres"))
		return err == nil
	}); err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	for _, name := range databases {
		if _, err := conn.Exec(ctx, "CREATE DATABASE "+name); err != nil {
			return nil, err
		}
	}
	pg.version = readWord(dir, "data/PG_VERSION")
	return pg, nil
}

// handOver gives paths to the user postgres and returns that user, if this is
// root, which PostgreSQL refuses. Otherwise it returns nil.
func (b *bench) handOver(paths ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	owner, err := user.Lookup("postgres")
	if err != nil {
		return nil, err
	}
	uid, badUID := strconv.Atoi(owner.Uid)
	gid, badGID := strconv.Atoi(owner.Gid)
	err = errors.Join(badUID, badGID, os.Chmod(b.dir, 0o711))
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, uid, gid))
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}

func freePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}
