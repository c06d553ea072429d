package console

import (
	"net/http"
	"net/netip"
	"strings"
)

func showSignIn(v *visit) error {
	return render(v, "signin", page{Title: "Sign in"}, struct{ Name, Next string }{v.field("name"), localPath(v.field("next"))})
}

func signIn(v *visit) error {
	session, err := v.engine.SignIn(v.ctx, v.field("name"), v.r.PostForm.Get("password"), v.peer())
	return v.enter(session, err)
}

// peer returns the browser's address. Behind a proxy that is the last one
// forwarded: the browser itself may have written the others.
func (v *visit) peer() string {
	forwarded := strings.Split(strings.Join(v.r.Header.Values("X-Forwarded-For"), ","), ",")
	if address, err := netip.ParseAddr(strings.TrimSpace(forwarded[len(forwarded)-1])); err == nil && v.options.Proxied {
		return netip.AddrPortFrom(address, 0).String()
	}
	return v.r.RemoteAddr
}

// showLink asks for a click, since a chat or a mail filter that previews the link
// would otherwise use it up.
func showLink(v *visit) error {
	return render(v, "link", page{Title: "Sign in"}, struct{ Code, Next string }{v.field("code"), localPath(v.field("next"))})
}

func redeemLink(v *visit) error { return v.enter(v.engine.Redeem(v.ctx, v.field("code"))) }

// enter ends an attempt to sign in.
func (v *visit) enter(session string, err error) error {
	if err == nil {
		v.setCookie(sessionCookie, session)
		v.redirect(localPath(v.field("next")))
		return nil
	}
	if statusOf(err) == http.StatusInternalServerError {
		return err
	}
	v.refusal = err
	return showSignIn(v)
}

func signOut(v *visit) error {
	if err := v.engine.SignOut(v.ctx, v.session); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "")
	v.redirect("/signin")
	return nil
}
