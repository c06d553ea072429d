package testenv

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
)

// An SSHServer is OpenSSH's sshd, serving SFTP to one user who has a key. Each
// connection gets an sshd of its own, as under inetd, which ends with it.
type SSHServer struct {
	Address    string   // HOST:PORT
	User       string   // who is not root
	PrivateKey string   // the path of the user's key
	HostKeys   []string // Ed25519 and ECDSA, as in a .pub file
	Dir        string   // an empty folder that the user may write to

	*inetd
}

const sshdConfig = `HostKey %[1]s/ed25519
HostKey %[1]s/ecdsa
AuthorizedKeysFile %[1]s/authorized_keys
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
DisableForwarding yes
Subsystem sftp internal-sftp
ForceCommand internal-sftp
`

// SSHD starts a server that runs until the test ends.
func SSHD(t testing.TB) *SSHServer {
	t.Helper()
	s := &SSHServer{inetd: newInetd(t, Program(t, "/usr/sbin/sshd", "openssh-server"), "-i", "-f", "config", "-E", "log"), User: siteUser(t)}
	s.Address, s.PrivateKey, s.Dir = s.site.address(), s.site.path("user"), s.site.path("files")

	// These fail only if the system has no randomness.
	_, userKey, _ := ed25519.GenerateKey(rand.Reader)
	_, edKey, _ := ed25519.GenerateKey(rand.Reader)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.HostKeys = []string{s.writeKey("ed25519", edKey), s.writeKey("ecdsa", ecKey)}
	if err := errors.Join(
		s.site.write("authorized_keys", s.writeKey("user", userKey)),
		os.Mkdir(s.Dir, 0o755), handOver(s.Dir),
	); err != nil {
		t.Fatal(err)
	}
	s.Configure()
	s.Start()
	return s
}

// Configure gives later connections these lines of sshd_config, which outrank the usual ones.
func (s *SSHServer) Configure(lines ...string) {
	if err := s.site.write("config", strings.Join(lines, "\n")+"\n"+fmt.Sprintf(sshdConfig, s.site.dir)); err != nil {
		s.t.Fatal(err)
	}
}

// Deny makes later connections refuse these requests of SFTP, such as "rename,remove".
func (s *SSHServer) Deny(requests string) { s.Configure("ForceCommand internal-sftp -P " + requests) }

// AddHostKey gives later connections one more host key, and returns its public half.
func (s *SSHServer) AddHostKey(key crypto.Signer) string {
	public := s.writeKey("added", key)
	s.Configure("HostKey " + s.site.path("added"))
	return public
}

// writeKey saves a private key, and returns its public half.
func (s *SSHServer) writeKey(name string, key crypto.Signer) string {
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		s.t.Fatal(err)
	}
	public, err := ssh.NewPublicKey(key.Public())
	if err = errors.Join(err, s.site.write(name, string(pem.EncodeToMemory(block)))); err != nil {
		s.t.Fatal(err)
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(public)))
}
