package e2e

import (
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector/connectortest"
)

func TestTheAdminAddressOverTLS(t *testing.T) {
	t.Parallel()
	const configuration = "admin_tls: {cert: %q, key: %q, client_ca: %q}" + plainChannel
	certs, renewed, address, lab := connectortest.NewCerts(t), connectortest.NewCerts(t), freeAddress(t), "http://"+freeAddress(t)
	p := newProject(t, configuration, certs.Cert, certs.Key, certs.CA, lab)
	e := p.start("--admin", address)
	contains(t, p.run("console"), "https://"+address+"/signin/link?code=")
	expect(t, 400, "GET", "http://"+address+"/healthz", "")

	remote := func(ca, identity connectortest.Certs) result {
		r := newProject(t, "")
		r.env = append(r.env, "SLUICE_URL=https://"+address, "SLUICE_TOKEN="+e.token,
			"SLUICE_CA="+string(ca.CA), "SLUICE_CERT="+string(identity.Cert), "SLUICE_KEY="+string(identity.Key))
		return r.try("status")
	}
	contains(t, remote(certs, certs).stdout, "adt/lab")
	contains(t, remote(renewed, certs).stderr, "SLUICE_CA")
	equal(t, "the exit status without a client certificate", remote(certs, connectortest.Certs{}).status, 1)

	p.configure(configuration, renewed.Cert, renewed.Key, renewed.CA, lab)
	p.run("reload")
	contains(t, remote(renewed, renewed).stdout, "adt/lab")
	p.configure("console_url: https://sluice.example.org"+plainChannel, lab)
	contains(t, p.run("reload"), "until Sluice is restarted")
	contains(t, remote(renewed, renewed).stdout, "adt/lab")
	equal(t, "the link follows console_url", strings.HasPrefix(p.run("console"), "https://sluice.example.org/signin/link?code="), true)
}

// These are only checked: nothing listens off loopback.
func TestAnExposedAdminAddressNeedsTLSOrAProxy(t *testing.T) {
	t.Parallel()
	certs, lab := connectortest.NewCerts(t), "http://"+freeAddress(t)
	p := newProject(t, "admin: 0.0.0.0:7070"+plainChannel, lab)
	p.run("check") // the variable outranks the file
	p.env = nil
	contains(t, p.refused(1, "check"), "sluice.yaml:1:8", "admin_tls", "admin_behind_proxy")

	p.configure(plainChannel, lab)
	contains(t, p.refused(1, "check", "--admin", ":7070"), "--admin", "admin_tls")
	contains(t, p.refused(1, "check", "--admin", "7070"), "only a port")
	p.env = []string{"SLUICE_ADMIN=192.0.2.1:7070"}
	contains(t, p.refused(1, "check"), "SLUICE_ADMIN", "admin_tls")

	p.configure("admin_behind_proxy: true"+plainChannel, lab)
	p.run("check")
	p.configure("admin_tls: {cert: %q, key: %q}"+plainChannel, certs.Cert, certs.Key, lab)
	p.run("check")
}
