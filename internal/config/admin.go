package config

import (
	"github.com/sluice-engine/sluice/internal/connector/secure"
)

// checkAdmin refuses an admin address that is malformed, or that would carry
// passwords and payloads over the network in the clear.
func (b *builder) checkAdmin() {
	e, tls, proxy := b.root.Get("admin"), b.root.Get("admin_tls"), b.root.Get("admin_behind_proxy")
	if err := secure.CheckListen(b.spec.Admin); err != nil && e.Sound() {
		e.RefuseValue("admin: %v", err)
	}
	c, origin := &b.config, "admin"
	if b.options.Admin != "" {
		origin = "--admin or SLUICE_ADMIN"
	}
	switch err := secure.CheckListen(c.Admin); {
	case !e.Sound():
	case err != nil:
		e.RefuseValue("%s: %v", origin, err)
	case !secure.IsLoopback(c.Admin) && !tls.Stated() && !c.AdminBehindProxy && tls.Sound() && proxy.Sound():
		e.RefuseValue("%s: other machines can reach %s, so it needs TLS; add admin_tls: {cert: FILE, key: FILE}, or admin_behind_proxy: true if a proxy provides it",
			origin, c.Admin)
	}
}
