package console

import (
	"net"
	"net/http"
	"time"
)

const (
	sessionCookie = "session"
	flashCookie   = "flash"
)

// A cookieJar reads the cookies of one request, and sets those of its answer.
type cookieJar struct {
	w      http.ResponseWriter
	r      *http.Request
	secure bool // The browser uses HTTPS, to Sluice or to a proxy in front of it.
}

// fullName returns a cookie's name with the port added. Browsers share a host's cookies among
// its ports, so two engines on one machine would otherwise sign each other out.
func (j cookieJar) fullName(name string) string {
	name = "sluice_" + name
	if _, port, err := net.SplitHostPort(j.r.Host); err == nil {
		name += "_" + port
	}
	if j.secure {
		return "__Host-" + name
	}
	return name
}

func (j cookieJar) get(name string) string {
	c, err := j.r.Cookie(j.fullName(name))
	if err != nil {
		return ""
	}
	return c.Value
}

// set sets a cookie until the browser closes, or removes it if value is
// empty. It is Lax so that a link in an alert opens signed in.
func (j cookieJar) set(name, value string) { j.setFor(name, value, 0) }

// setFor is set with a lifetime, unless that is zero.
func (j cookieJar) setFor(name, value string, lifetime time.Duration) {
	c := &http.Cookie{
		Name: j.fullName(name), Value: value, Path: "/", MaxAge: int(lifetime.Seconds()),
		HttpOnly: true, Secure: j.secure, SameSite: http.SameSiteLaxMode,
	}
	if value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(j.w, c)
}
