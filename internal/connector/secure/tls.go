package secure

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strings"

	"github.com/sluice-engine/sluice/internal/setting"
)

// ServerTLS is the tls setting of a source.
type ServerTLS struct {
	Cert     setting.Path `key:"cert" required:"true" doc:"The PEM file with the server's certificate, followed by any intermediates."`
	Key      setting.Path `key:"key" required:"true" doc:"The PEM file with the certificate's private key."`
	ClientCA setting.Path `key:"client_ca" doc:"A PEM file of authorities; when set, every sender needs a certificate from one of them."`
}

// Check reads the files that the settings name.
func (s *ServerTLS) Check() error {
	_, err := s.Config()
	return err
}

// Config reads the files again and returns a new configuration, or nil if s is nil.
func (s *ServerTLS) Config() (*tls.Config, error) {
	if s == nil {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	var err error
	if config.Certificates, err = readKeyPair(s.Cert, s.Key); err != nil {
		return nil, err
	}
	if s.ClientCA != "" {
		config.ClientAuth = tls.RequireAndVerifyClientCert
		if config.ClientCAs, err = readAuthorities("client_ca", s.ClientCA); err != nil {
			return nil, err
		}
	}
	return config, nil
}

// ClientTLS is the tls setting of a destination. The zero value, also written
// `tls: true`, trusts the system's authorities.
type ClientTLS struct {
	CA                 setting.Path `key:"ca" doc:"A PEM file of the authorities to trust, in place of the system's."`
	Cert               setting.Path `key:"cert" doc:"The PEM file with a client certificate to present."`
	Key                setting.Path `key:"key" doc:"The PEM file with the client certificate's private key."`
	ServerName         string       `key:"server_name" doc:"The name to expect in the receiver's certificate, if it is not the host."`
	InsecureSkipVerify bool         `key:"insecure_skip_verify" doc:"Accepts any certificate, which lets anyone on the way pose as the receiver."`

	off bool
}

// UnmarshalText reads true, or false or off.
func (c *ClientTLS) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "true":
		*c = ClientTLS{}
	case "false", setting.Off:
		*c = ClientTLS{off: true}
	default:
		return fmt.Errorf("%q is not a TLS setting; write true, or else set a key under it, such as tls.ca", text)
	}
	return nil
}

// Enabled reports whether the setting is present and not `tls: false`.
func (c *ClientTLS) Enabled() bool { return c != nil && !c.off }

// Check reads the files that the settings name.
func (c *ClientTLS) Check() error {
	_, err := c.Config()
	return err
}

// Config reads the files again and returns a new configuration, or nil unless
// c is enabled. ServerName is empty unless it was stated.
func (c *ClientTLS) Config() (*tls.Config, error) {
	if !c.Enabled() {
		return nil, nil
	}
	config := &tls.Config{
		MinVersion:         tls.VersionTLS12,
		ServerName:         c.ServerName,
		InsecureSkipVerify: c.InsecureSkipVerify,
	}
	var err error
	if c.CA != "" {
		if c.InsecureSkipVerify {
			return nil, setting.Errorf("insecure_skip_verify", "it would leave ca unused; remove one of the two")
		}
		if config.RootCAs, err = readAuthorities("ca", c.CA); err != nil {
			return nil, err
		}
	}
	if c.Cert != "" || c.Key != "" {
		if config.Certificates, err = readKeyPair(c.Cert, c.Key); err != nil {
			return nil, err
		}
	}
	return config, nil
}

// ConfigFor is [ClientTLS.Config] for connecting to host, whose name it expects
// unless another was stated.
func (c *ClientTLS) ConfigFor(host string) (*tls.Config, error) {
	config, err := c.Config()
	if config != nil {
		config.ServerName = cmp.Or(config.ServerName, host)
	}
	return config, err
}

func readKeyPair(cert, key setting.Path) ([]tls.Certificate, error) {
	certPEM, err := readPEM("cert", cert)
	if err != nil {
		return nil, err
	}
	keyPEM, err := readPEM("key", key)
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, setting.Errorf("cert", "%v; cert and key must be a matching pair in PEM, and the key must have no passphrase", err)
	}
	return []tls.Certificate{pair}, nil
}

func readAuthorities(key string, path setting.Path) (*x509.CertPool, error) {
	pem, err := readPEM(key, path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, setting.Errorf(key, "%s holds no PEM certificate; a DER file converts with openssl x509 -inform der", path)
	}
	return pool, nil
}

func readPEM(key string, path setting.Path) ([]byte, error) {
	if path == "" {
		return nil, setting.Errorf(key, "it is missing; a certificate needs both cert and key")
	}
	if strings.Contains(string(path), "-----BEGIN") {
		return nil, setting.Errorf(key, "it holds PEM text; put that in a file and give the file's path")
	}
	pem, err := os.ReadFile(string(path))
	if err != nil {
		return nil, setting.Errorf(key, "%v; give the path of a PEM file", err)
	}
	return pem, nil
}
