package sftp

import (
	"crypto/ed25519"
	"errors"
	"net"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/setting"
)

// A trust is the host keys that a server may present.
type trust struct {
	server       *Server
	setting      string // the key that they come from
	fingerprints []string
	types        []string // of those keys that are known whole
}

var fingerprintSyntax = regexp.MustCompile(`^SHA256:[A-Za-z0-9+/]{43}=?$`)

func (s *Server) trust() (*trust, error) {
	switch {
	case len(s.HostKey) > 0 && s.KnownHosts != "":
		return nil, setting.Errorf("known_hosts", "host_key already says which key to expect; remove one of the two")
	case len(s.HostKey) > 0:
		t := &trust{server: s, setting: "host_key"}
		return t, t.readHostKeys()
	case s.KnownHosts != "":
		t := &trust{server: s, setting: "known_hosts"}
		return t, t.readKnownHosts()
	}
	return nil, setting.Errorf("address", "the server's key is not stated, so anyone on the way could pose as it; add host_key or known_hosts. "+
		"%s prints its keys, which its administrator can confirm", s.keyscan())
}

func (t *trust) add(key ssh.PublicKey) {
	t.fingerprints, t.types = append(t.fingerprints, ssh.FingerprintSHA256(key)), append(t.types, key.Type())
}

func (t *trust) readHostKeys() error {
	for _, text := range t.server.HostKey {
		if text = strings.TrimSpace(text); fingerprintSyntax.MatchString(text) {
			t.fingerprints = append(t.fingerprints, strings.TrimSuffix(text, "="))
			continue
		}
		// The host that begins a line from ssh-keyscan passes as an option.
		for rest := []byte(text); ; {
			key, _, _, after, err := ssh.ParseAuthorizedKey(rest)
			if err != nil && len(rest) == len(text) {
				return setting.Errorf("host_key", "it is neither a public key nor a SHA256:… fingerprint; give a line that %s prints", t.server.keyscan())
			} else if err != nil {
				break
			}
			t.add(key)
			rest = after
		}
	}
	return nil
}

func (t *trust) readKnownHosts() error {
	check, err := knownhosts.New(string(t.server.KnownHosts))
	if err != nil {
		return setting.Errorf("known_hosts", "%v; give a file of lines such as %s prints", err, t.server.keyscan())
	}
	// The package lists a host's keys only when it refuses another.
	stranger, _ := ssh.NewPublicKey(make(ed25519.PublicKey, ed25519.PublicKeySize))
	host, peer := t.server.hostPort(), new(net.TCPAddr)
	if refusal, ok := errors.AsType[*knownhosts.KeyError](check(host, peer, stranger)); ok {
		for _, known := range refusal.Want {
			if check(host, peer, known.Key) == nil { // it may be revoked
				t.add(known.Key)
			}
		}
	}
	if len(t.fingerprints) == 0 {
		return setting.Errorf("known_hosts", "%s has no key for %s; add a line that %s prints, once the server's administrator has confirmed it",
			t.server.KnownHosts, knownhosts.Normalize(host), t.server.keyscan())
	}
	return nil
}

// algorithms asks first for the types of key that are known, since a server
// presents only one of its keys. Otherwise the order is that of OpenSSH, so that
// the fingerprint which it shows is the one that counts.
func (t *trust) algorithms() []string {
	var known, others []string
	for _, algorithm := range []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA,
	} {
		keyType := algorithm
		if strings.HasPrefix(algorithm, "rsa-") {
			keyType = ssh.KeyAlgoRSA
		}
		if slices.Contains(t.types, keyType) {
			known = append(known, algorithm)
		} else {
			others = append(others, algorithm)
		}
	}
	return append(known, others...)
}

func (t *trust) verify(host string, _ net.Addr, key ssh.PublicKey) error {
	fingerprint := ssh.FingerprintSHA256(key)
	if slices.Contains(t.fingerprints, fingerprint) {
		return nil
	}
	return message.Problemf("%s offered the %s key %s, which is not in %s, so it may be an impostor; "+
		"ask its administrator whether ssh-keygen -lf on the server's public key prints that, and only then add it",
		host, key.Type(), fingerprint, t.setting).With(strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))))
}
