package testenv

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
)

// An FTPServer is vsftpd on loopback. It offers explicit TLS, and then demands that a data connection
// resumes the login's session.
//
// The machine gets no account for it. So its one user is the anonymous one, who must give the
// password, and who sees the machine's own paths.
type FTPServer struct {
	Address        string // HOST:PORT
	User, Password string
	CA             string // the path of the certificate that it offers
	Dir            string // an empty folder that the user may write to, and starts in

	*inetd
}

const vsftpdConfig = `run_as_launching_user=YES
listen=NO
seccomp_sandbox=NO
anonymous_enable=YES
anon_root=%[1]s/files
secure_email_list_enable=YES
email_password_file=%[1]s/passwords
delay_failed_login=0
write_enable=YES
anon_upload_enable=YES
anon_mkdir_write_enable=YES
anon_other_write_enable=YES
anon_world_readable_only=NO
anon_umask=022
accept_timeout=10
ssl_enable=YES
allow_anon_ssl=YES
require_ssl_reuse=YES
rsa_cert_file=%[1]s/cert.pem
rsa_private_key_file=%[1]s/key.pem
ssl_ciphers=HIGH
xferlog_enable=YES
vsftpd_log_file=%[1]s/log
`

// VSFTPD starts a server that runs until the test ends.
func VSFTPD(t testing.TB) *FTPServer {
	t.Helper()
	s := &FTPServer{inetd: newInetd(t, Program(t, "/usr/sbin/vsftpd", "vsftpd"), "./config"), User: "anonymous", Password: "open-sesame"}
	s.Address, s.CA, s.Dir = s.site.address(), s.site.path(certificateFile), s.site.path("files")
	if err := errors.Join(s.site.write("passwords", s.Password+"\n"), s.site.writeCertificate()); err != nil {
		t.Fatal(err)
	}
	s.Mkdir(".")
	s.Configure()
	s.Start()
	return s
}

// Configure gives later connections these lines of vsftpd.conf, which outrank the usual ones.
func (s *FTPServer) Configure(lines ...string) {
	if err := s.site.write("config", fmt.Sprintf(vsftpdConfig, s.site.dir)+strings.Join(lines, "\n")+"\n"); err != nil {
		s.t.Fatal(err)
	}
}

// Mkdir makes a folder within Dir that the user may write to.
func (s *FTPServer) Mkdir(name string) {
	dir := s.site.path("files/" + name)
	if err := errors.Join(os.Mkdir(dir, 0o755), handOver(dir)); err != nil {
		s.t.Fatal(err)
	}
}
