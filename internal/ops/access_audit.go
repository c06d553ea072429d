package ops

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/internal/dispatch"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/policy"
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

func describeDelivery(id message.ID) string { return fmt.Sprintf("delivery %d", id) }

// flags are the parts of a request, in the command line's words.
type flags []string

func (f *flags) value(name, value string) {
	if value != "" {
		*f = append(*f, "--"+name+" "+value)
	}
}

func (f *flags) toggle(name string, on bool) {
	if on {
		*f = append(*f, "--"+name)
	}
}

func (f flags) String() string { return strings.Join(f, " ") }

// describeQuery leaves out what was searched for.
func (e *Engine) describeQuery(q Query) string {
	var f flags
	f.value("state", strings.Join(names(q.States), ","))
	f.value("channel", q.Channel)
	f.value("destination", q.Destination)
	f.value("queue", q.Queue)
	f.value("cause", q.Cause)
	if !q.Since.IsZero() {
		f.value("since", q.Since.UTC().Format(time.RFC3339))
	}
	for _, where := range q.Where {
		key, _, _ := strings.Cut(where, "=")
		if !e.indexes(key) {
			key = "…" // a value, perhaps, on the wrong side
		}
		f.value("where", key+"=…")
	}
	if q.Search != "" {
		f.value("search", "…")
	}
	return f.String()
}

// indexes reports whether any channel has a key under its index.
func (e *Engine) indexes(key string) bool {
	for _, c := range e.node.Config().Channels {
		if _, ok := c.Index[key]; ok {
			return true
		}
	}
	return false
}

// describe says which deliveries a prepared job has picked, and how it treats them.
func (j *job) describe() string {
	var f flags
	f.value("to", j.To)
	f.value("to-destination", j.ToDestination)
	f.toggle("reprocess", j.Reprocess)
	f.toggle("now", j.Now)
	f.toggle("start", j.Start)
	f.toggle("dry-run", j.DryRun)
	picked := fmt.Sprintf("%d picked by %s", j.progress.Total, j.describeQuery(j.Query))
	if len(j.IDs) == 1 {
		picked = describeDelivery(j.IDs[0])
	} else if len(j.IDs) > 1 {
		picked = fmt.Sprintf("%d deliveries %v", len(j.IDs), j.IDs)
	}
	return append(flags{picked}, f...).String()
}

func describeQueueChange(name string, c dispatch.QueueChange) string {
	f := flags{name}
	f.value("mode", string(c.Mode))
	if c.Priority != nil {
		f.value("priority", fmt.Sprint(*c.Priority))
	}
	if c.ThreadCount != 0 {
		f.value("thread-count", fmt.Sprint(c.ThreadCount))
	}
	return f.String()
}

func describeOverrides(overrides []policy.Override) string {
	rows := make([]string, len(overrides))
	for i, o := range overrides {
		rows[i] = fmt.Sprintf("%s %s %s", o.Type, o.Key, o.Value)
	}
	return strings.Join(rows, "; ")
}
