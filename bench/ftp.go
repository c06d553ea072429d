package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/jlaffaye/ftp"
)

func (b *bench) ftpRow(ctx context.Context) ([]line, error) {
	server, err := b.startVSFTPD(ctx)
	if err != nil {
		return nil, err
	}
	return b.againstLibrary(ctx, libraryTrial{connector: "FTP", library: "jlaffaye/ftp", system: server, messages: 1000})
}

// A vsftpd is an [outsideSystem] whose places are folders. Like Sluice, the library uploads under a
// temporary name, and moves what it has taken to done.
type vsftpd struct {
	address, dir string
	password     string // keeps out the machine's other users, since the server has our rights
	files        int
}

const vsftpdConfig = `listen=YES
listen_address=127.0.0.1
listen_port=%d
background=NO
run_as_launching_user=YES
seccomp_sandbox=NO
anonymous_enable=YES
anon_root=%s
write_enable=YES
anon_upload_enable=YES
anon_mkdir_write_enable=YES
anon_other_write_enable=YES
anon_world_readable_only=NO
secure_email_list_enable=YES
email_password_file=%[2]s/passwords
`

func (b *bench) startVSFTPD(ctx context.Context) (*vsftpd, error) {
	program, err := findProgram("vsftpd", "/usr/sbin/vsftpd")
	if err != nil {
		return nil, err
	}
	dir, dirErr := b.folder("vsftpd")
	port, portErr := freePort()
	if err := errors.Join(dirErr, portErr); err != nil {
		return nil, err
	}
	s := &vsftpd{address: fmt.Sprint("127.0.0.1:", port), dir: dir, password: rand.Text()}
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil, vsftpdConfig, port, dir), 0o600),
		os.WriteFile(filepath.Join(dir, "passwords"), []byte(s.password+"\n"), 0o600),
	); err != nil {
		return nil, err
	}
	_, err = b.start(ctx, server(dir, program, "./config"), func(context.Context) bool { return listens(port) })
	return s, err
}

func (s *vsftpd) login(dir string) string {
	return fmt.Sprintf("address: %q, password: %s, dir: %s", s.address, s.password, dir)
}

func (s *vsftpd) source(dir string) string      { return "ftp: {" + s.login(dir) + ", stable_for: off}" }
func (s *vsftpd) destination(dir string) string { return "ftp: {" + s.login(dir) + "}" }

func (s *vsftpd) open(_ context.Context, dir string) error {
	return os.MkdirAll(filepath.Join(s.dir, dir, "done"), 0o700)
}

// use calls f with a session in dir.
func (s *vsftpd) use(ctx context.Context, dir string, f func(*ftp.ServerConn) error) error {
	c, err := ftp.Dial(s.address, ftp.DialWithContext(ctx))
	if err != nil {
		return err
	}
	if err = errors.Join(c.Login("anonymous", s.password), c.ChangeDir(dir)); err == nil {
		err = f(c)
	}
	return errors.Join(err, c.Quit())
}

func (s *vsftpd) put(ctx context.Context, dir string, batches [][][]byte, sent func() error) error {
	return s.use(ctx, dir, func(c *ftp.ServerConn) error {
		return putEach(batches, sent, func(body []byte) error {
			s.files++
			return errors.Join(c.Stor(".tmp", bytes.NewReader(body)), c.Rename(".tmp", fmt.Sprintf("%09d", s.files)))
		})
	})
}

func (s *vsftpd) take(ctx context.Context, dir string, _ int, keep func([]byte) error) error {
	return s.use(ctx, dir, func(c *ftp.ServerConn) error {
		names, err := c.NameList("")
		if err != nil {
			return err
		}
		slices.Sort(names)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "done" }) {
			download, err := c.Retr(name)
			if err != nil {
				return err
			}
			if err := errors.Join(keepAll(download, keep), c.Rename(name, path.Join("done", name))); err != nil {
				return err
			}
		}
		return nil
	})
}
