package auth

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice-engine/sluice/internal/auth/password"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/engine/core"
	"github.com/sluice-engine/sluice/internal/engine/dispatch"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/route"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/postgres"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
	"github.com/sluice-engine/sluice/internal/testenv"
)

const (
	goodPassword = "a few plain words"
	somePeer     = "192.0.2.1:4000"
)

// A desk is the service of a node that has no channels, with an admin's view of its accounts.
type desk struct {
	*Service
	Accounts
	dispatcher *dispatch.Dispatcher
	store      store.Store
	t          *testing.T
}

func newDesk(t *testing.T, s store.Store) desk {
	d := dispatch.New(s, store.Node{Name: "desk"}, slog.New(slog.DiscardHandler))
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- d.Run(ctx) }()
	service := New(Options{
		Accounts: dispatch.NewSharedRecord[AccountTable](d, AccountsKey), Sessions: dispatch.NewSharedRecord[PassTable](d, SessionsKey),
		Cluster: d, AuditLog: NewAuditLog(d), LocalToken: "local", OIDC: func() *OIDC { return nil },
	})
	k := desk{service, service.As(BuiltIn("test")), d, s, t}
	t.Cleanup(func() {
		stop()
		k.check(<-done)
		k.check(s.Close())
	})
	k.check(d.Apply(core.Plan{Workers: 1}))
	return k
}

// atDesk runs a test on SQLite, in virtual time.
func atDesk(t *testing.T, test func(desk)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s, err := sqlite.Open(t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		test(newDesk(t, s))
	})
}

func (k desk) check(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatal(err)
	}
}

// secret passes on a session, a code or a token that must have been given.
func (k desk) secret(s string, err error) string {
	k.t.Helper()
	k.check(err)
	return s
}

func (k desk) addUser(name string, role Role) {
	k.t.Helper()
	_, err := k.AddUser(k.t.Context(), name, Grant{Role: role}, goodPassword)
	k.check(err)
}

func (k desk) signIn(name string) string {
	k.t.Helper()
	return k.secret(k.SignIn(k.t.Context(), name, goodPassword, somePeer))
}

func (k desk) signInByLink(actor Actor) string {
	k.t.Helper()
	return k.secret(k.Redeem(k.secret(k.As(actor).SignInLink())))
}

// wantSession requires a session to be the actor's, or to have ended if that is zero.
func (k desk) wantSession(when, session string, want Actor) {
	k.t.Helper()
	if got, err := k.Session(session); !reflect.DeepEqual(got, want) || reject.Is(err, reject.Forbidden) != (want.Name == "") {
		k.t.Errorf("%s: the session is of %+v (%v), want %+v", when, got, err, want)
	}
}

func (k desk) wantRejected(kind reject.Kind, name, guess, peer string) error {
	k.t.Helper()
	_, err := k.SignIn(k.t.Context(), name, guess, peer)
	if !reject.Is(err, kind) {
		k.t.Fatalf("a sign-in as %q from %s gave %v, want kind %d", name, peer, err, kind)
	}
	return err
}

func (k desk) log() (lines []string) {
	entries, err := k.store.AuditLog().Entries(k.t.Context(), store.AuditFilter{Limit: 1000})
	k.check(err)
	for _, e := range slices.Backward(entries) {
		lines = append(lines, fmt.Sprintf("%s: %s %s: %s", e.Actor, e.Action, e.Outcome, e.Subject))
	}
	return lines
}

func TestSessionsEndWithTheirAccounts(t *testing.T) {
	atDesk(t, func(k desk) {
		ctx, oncall := k.t.Context(), Actor{Name: "oncall", Role: Operator}
		k.addUser("OnCall", Operator)
		first, second := k.signIn("ONCALL"), k.signInByLink(oncall)
		k.wantSession("at first", first, oncall)
		k.check(k.SignOut(first))
		k.wantSession("signed out", first, Actor{})
		k.wantSession("another signed out", second, oncall)

		k.check(k.SetRights("oncall", RightsChange{Role: Viewer}))
		k.wantSession("a new role", second, Actor{})
		if _, err := k.Redeem(k.secret(k.As(oncall).SignInLink())); !reject.Is(err, reject.Forbidden) {
			k.t.Errorf("a link with the lost role gave %v", err)
		}
		third := k.signIn("oncall")
		k.wantSession("signed in again", third, Actor{Name: "oncall", Role: Viewer})
		k.check(k.SetPassword(ctx, "oncall", "some other words"))
		k.wantSession("a new password", third, Actor{})
		_ = k.wantRejected(reject.Forbidden, "oncall", goodPassword, somePeer)

		fourth := k.secret(k.SignIn(ctx, "oncall", "some other words", somePeer))
		k.check(k.RemoveUser("oncall", false))
		k.addUser("oncall", Viewer)
		k.wantSession("removed, and added anew", fourth, Actor{})

		robot, err := k.Bearer(k.secret(k.CreateToken("robot", Grant{Role: Viewer}, time.Time{})))
		k.check(err)
		fifth := k.signInByLink(robot)
		k.wantSession("a token's link", fifth, Actor{Name: "token:robot", Role: Viewer})
		k.check(k.RevokeToken("robot"))
		k.wantSession("its token revoked", fifth, Actor{})
	})
}

func TestSessionsAndLinksExpire(t *testing.T) {
	atDesk(t, func(k desk) {
		idle, busy, code := k.signInByLink(k.actor), k.signInByLink(k.actor), k.secret(k.SignInLink())
		k.wantSession("a code is no session", code, Actor{})
		if _, err := k.Redeem(idle); !reject.Is(err, reject.Forbidden) {
			k.t.Errorf("a session as a code gave %v", err)
		}
		began := time.Now()
		time.Sleep(LinkLifetime)
		if _, err := k.Redeem(code); !reject.Is(err, reject.Forbidden) {
			k.t.Errorf("an old code gave %v", err)
		}
		for ; time.Since(began) < SessionLifetime; time.Sleep(SessionIdle - time.Minute) {
			k.wantSession("in use", busy, k.actor)
			if time.Since(began) > SessionIdle {
				k.wantSession("idle", idle, Actor{})
			}
		}
		k.wantSession("too old", busy, Actor{})

		k.secret(k.SignInLink())
		if open, err := k.sessions.Read(); len(open) != 1 {
			k.t.Errorf("%d passes are stored (%v), want only the new one", len(open), err)
		}
	})
}

func TestATokensSessionsExpireWithIt(t *testing.T) {
	atDesk(t, func(k desk) {
		token := k.secret(k.CreateToken("robot", Grant{Viewer, Channels{"lab"}}, time.Now().Add(time.Minute)))
		robot, err := k.Bearer(token)
		k.check(err)
		session := k.signInByLink(robot)
		k.wantSession("at first", session, Actor{"token:robot", Viewer, Channels{"lab"}})
		time.Sleep(time.Minute)
		k.wantSession("expired", session, Actor{})
	})
}

func TestPassesEndWhenTheClockIsSetBack(t *testing.T) {
	now := time.Now()
	for _, code := range []bool{false, true} {
		p := pass{Actor: BuiltIn("local"), Code: code, Issued: now.Add(-time.Minute), Used: now}
		for back, want := range map[time.Duration]bool{0: true, time.Minute: true, 3 * time.Minute: false, 24 * time.Hour: false} {
			if got := p.valid(nil, now.Add(-back)); got != want {
				t.Errorf("code %t, with the clock set back by %s: valid is %t", code, back, got)
			}
		}
	}
}

func TestPassesAreBounded(t *testing.T) {
	s, now := PassTable{}, time.Now()
	add := func(secret, name string) {
		now = now.Add(time.Second)
		s.add(secret, pass{Actor: Actor{Name: name, Role: Viewer}}, now)
	}
	add("quiet", "oncall")
	for i := range 2 * maxPassesOfActor {
		add(fmt.Sprint(i), "token:robot")
	}
	if _, kept := s[digestOf("quiet")]; !kept || len(s) != maxPassesOfActor+1 {
		t.Errorf("after one actor's flood there are %d, and the other's is kept: %t", len(s), kept)
	}
	for i := len(s); i < maxPasses; i++ {
		s[digest(fmt.Sprint(i))] = pass{Used: now}
	}
	add("last", "helpdesk")
	if _, kept := s[digestOf("quiet")]; kept || len(s) != maxPasses {
		t.Errorf("there are %d in all, and the oldest is kept: %t", len(s), kept)
	}
}

func TestSignInIsLimiterd(t *testing.T) {
	atDesk(t, func(k desk) {
		k.addUser("oncall", Operator)
		for i := range accountGuesses.Burst {
			peer := fmt.Sprintf("192.0.2.%d:1", 10+i)
			known, unknown := k.wantRejected(reject.Forbidden, "oncall", "wrong", peer), k.wantRejected(reject.Forbidden, goodPassword, "", peer)
			if known.Error() != unknown.Error() {
				k.t.Errorf("%q and %q tell whether a user exists", known, unknown)
			}
		}
		_ = k.wantRejected(reject.Unavailable, "OnCall", goodPassword, somePeer)
		_ = k.wantRejected(reject.Unavailable, goodPassword, "", somePeer)
		k.wantSession("by link, meanwhile", k.signInByLink(k.actor), k.actor)
		time.Sleep(accountGuesses.Interval)

		for port := range peerGuesses.Burst {
			k.byPeer.take(machineOf(fmt.Sprintf("[2001:db8::%d]:%[1]d", port)), time.Now())
		}
		_ = k.wantRejected(reject.Unavailable, "oncall", goodPassword, "[2001:db8::ffff]:1")
		k.signIn("oncall")
		k.signIn("oncall") // a right password uses none of the allowance

		log := strings.Join(k.log(), "\n")
		for _, want := range []string{": sign in refused: oncall from 192.0.2.10", ": sign in refused: an unknown name from 192.0.2.10", "oncall: sign in done: by password from 192.0.2.1"} {
			if !strings.Contains(log, want) || strings.Contains(log, goodPassword) {
				k.t.Errorf("want %q and no password in:\n%s", want, log)
			}
		}
	})
}

func TestFailedSignInsCannotFillTheLog(t *testing.T) {
	atDesk(t, func(k desk) {
		for range auditedFailures.Burst + 5 {
			if _, err := k.Redeem("guess"); !reject.Is(err, reject.Forbidden) {
				k.t.Fatal(err)
			}
		}
		if n := len(k.log()); n != auditedFailures.Burst {
			k.t.Errorf("the log has %d entries", n)
		}
	})
}

func TestBadAccountsAreRejected(t *testing.T) {
	atDesk(t, func(k desk) {
		k.secret(k.CreateToken("robot", Grant{Role: Viewer}, time.Time{}))
		create := func(name string, role Role) error {
			_, err := k.CreateToken(name, Grant{Role: role}, time.Time{})
			return err
		}
		_, short := k.AddUser(k.t.Context(), "oncall", Grant{Role: Viewer}, strings.Repeat("é", password.MinLength-1))
		for want, err := range map[string]error{
			"at least 12":                  short,
			`"@local" cannot name`:         create("@local", Viewer),
			`"token:robot" cannot name`:    create("token:robot", Viewer),
			`did you mean "viewer"?`:       create("other", "veiwer"),
			"already a token named robot":  create("Robot", Admin),
			`unknown user "token:robot"`:   k.SetRights("token:robot", RightsChange{Role: Admin}),
			`unknown user "robot"`:         k.RemoveUser("robot", false),
			`"robt"; did you mean "robot"`: k.RevokeToken("robt"),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				k.t.Errorf("got %v, want %q", err, want)
			}
		}
		if log := k.log(); log[0] != "@test: token create done: robot as viewer" || strings.Count(strings.Join(log, "\n"), " refused: ") != len(log)-1 || len(log) != 9 {
			k.t.Errorf("the log is %q", log)
		}
	})
}

func TestSignInDoesNotWaitForARepair(t *testing.T) {
	atDesk(t, func(k desk) {
		routed := &message.Routed{Message: message.Message{Channel: "@alerts"}, Deliveries: []message.Draft{{Delivery: message.Delivery{State: message.Filtered}}}}
		accept := &store.Accept{Messages: []*message.Routed{routed}}
		k.check(k.dispatcher.Inlet("@alerts", "", false).Accept(accept, func(*route.Table) error { return nil }))
		// The callback runs under the lock that repairs and reloads take, so a sign-in that needed it would deadlock.
		var session string
		_, err := k.dispatcher.Repair(k.t.Context(), []message.ID{accept.First}, func(message.Parcel, *route.Table) store.Step {
			robot, err := k.Bearer(k.secret(k.CreateToken("robot", Grant{Role: Viewer}, time.Time{})))
			k.check(err)
			session = k.signInByLink(robot)
			return nil
		})
		k.check(err)
		k.wantSession("afterwards", session, Actor{Name: "token:robot", Role: Viewer})
	})
}

func TestNodesShareAccountsAndSessions(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t).Database(t)
	var nodes [2]desk
	for i := range nodes {
		s, err := postgres.Open(t.Context(), url)
		if err != nil {
			t.Fatal(err)
		}
		nodes[i] = newDesk(t, s)
	}
	a, b := nodes[0], nodes[1]

	const rounds = 10
	for round := range rounds {
		code := a.secret(a.SignInLink())
		var redeemed atomic.Int32
		var racing sync.WaitGroup
		for i, k := range nodes {
			racing.Go(func() {
				if _, err := k.Redeem(code); err == nil {
					redeemed.Add(1)
				}
				if _, err := k.CreateToken(fmt.Sprintf("robot-%d-%d", round, i), Grant{Role: Viewer}, time.Time{}); err != nil {
					t.Error(err)
				}
			})
		}
		if racing.Wait(); redeemed.Load() != 1 {
			t.Fatalf("a code was redeemed %d times", redeemed.Load())
		}
	}
	b.check(b.catchUp())
	if tokens, err := b.Tokens(); len(tokens) != rounds*len(nodes) {
		t.Errorf("%d tokens are left of those made at once (%v)", len(tokens), err)
	}

	token := a.secret(a.CreateToken("robot", Grant{Role: Operator}, time.Time{}))
	robot, err := b.Bearer(token)
	b.check(err)
	session := b.signInByLink(robot)
	a.wantSession("on the other node", session, robot)
	a.check(a.RevokeToken("robot"))
	if _, err := b.Bearer(token); !reject.Is(err, reject.Forbidden) {
		t.Errorf("a token that the other node revoked gave %v", err)
	}
	b.wantSession("revoked on the other node", session, Actor{})
	if !slices.Equal(a.log(), b.log()) {
		t.Error("the nodes have different audit logs")
	}
}
