package ops

import (
	"context"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/store"
)

// An AuditEntry says who asked for a change, or for a look at private data. It
// is stored first, so what it tells of may yet have failed.
type AuditEntry struct {
	ID      int64     `json:"id"`
	Time    time.Time `json:"time"`
	Node    string    `json:"node"`
	Actor   string    `json:"actor" doc:"A user, token:NAME, or @ and a word for one that is built in. Empty for a refused sign-in."`
	Role    Role      `json:"role"`
	Action  string    `json:"action" doc:"Mostly the command's words, such as queue stop."`
	Subject string    `json:"subject" doc:"What it concerns. It never holds anything from a message, nor a value that was searched for."`
}

// Audit returns up to limit entries of the audit log, the newest first. If
// before is not 0, their IDs are below it.
func (e *Engine) Audit(ctx context.Context, before int64, limit int) ([]AuditEntry, error) {
	if err := e.need(Admin); err != nil {
		return nil, err
	}
	stored, err := e.store.AuditLog(ctx, before, max(limit, 0))
	entries := make([]AuditEntry, len(stored))
	for i, s := range stored {
		entries[i] = AuditEntry{s.ID, s.Time, s.Node, s.Actor, Role(s.Role), s.Action, s.Subject}
	}
	return entries, err
}

// entry returns the step that records what the actor asks for.
func (e *Engine) entry(action, subject string) *store.Audit {
	const longest = 4 << 10
	if len(subject) > longest {
		subject = strings.ToValidUTF8(subject[:longest], "") + "…"
	}
	return &store.Audit{Entry: store.AuditEntry{
		Time: time.Now(), Node: e.dispatcher.NodeName(), Actor: e.actor.Name, Role: string(e.actor.Role), Action: action, Subject: subject,
	}}
}

// audit records what the actor is about to do or see. If it fails, that must not happen.
func (e *Engine) audit(action, subject string) error { return e.record(e.entry(action, subject)) }

func (e *Engine) record(entry *store.Audit) error {
	if err := e.dispatcher.Audit(entry); err != nil {
		return refuse(Unavailable, "this cannot go into the audit log, so it was not done: %v", err)
	}
	return nil
}

// auditStop records a stop, which goes ahead regardless: it is how a person
// deals with a full disk. The dispatcher logs an entry that it cannot store.
func (e *Engine) auditStop(action, name string) { _ = e.audit(action, name) }

// auditRefusal records a refused sign-in, unless so many have come that anyone
// could fill the disk with them.
func (e *Engine) auditRefusal(subject string) {
	if e.access.refusals.take("", time.Now()) == 0 {
		_ = e.As(Actor{}).audit("sign in refused", subject) // it is refused either way
	}
}

// permitQuery refuses a viewer any query whose answer would tell what a message
// or a reply holds, and records an operator's search.
func (e *Engine) permitQuery(q Query) error {
	if err := e.need(Viewer); err != nil {
		return err
	}
	searches := len(q.Where) > 0 || q.Search != ""
	if !searches && q.Cause == "" { // a cause's id is a hash of private text
		return nil
	}
	if err := e.need(Operator); err != nil || !searches {
		return err
	}
	return e.audit("search", e.describeQuery(q))
}

// sendEvery is how often one actor's sending to one target goes into the audit log.
const sendEvery = 10 * time.Minute

// recentSenders remembers whose sending is in the audit log already.
type recentSenders struct {
	mu      sync.Mutex
	audited map[sender]time.Time
}

type sender struct{ actor, target string }

// auditSend records that the actor is sending to a target. Each message names
// its own sender, so an entry now and then is enough, and needs no sync but the message's.
func (e *Engine) auditSend(target string) error {
	r, key, now := &e.access.senders, sender{e.actor.Name, target}, time.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.audited[key]) < sendEvery {
		return nil
	}
	entry := e.entry("send", target)
	entry.Casual = true
	if err := e.record(entry); err != nil {
		return err
	}
	maps.DeleteFunc(r.audited, func(_ sender, at time.Time) bool { return now.Sub(at) >= sendEvery })
	r.audited[key] = now
	return nil
}
