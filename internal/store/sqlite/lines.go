package sqlite

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// A place is the part of a delivery's row that lines, tickets and tallies
// depend on. Every change to it goes through [writer.depart] and [writer.arrive].
type place struct {
	id         message.ID
	lane       *lane
	line       string
	state      message.State
	inLine     bool
	behind     bool
	tries      int
	tried, due time.Time
}

const placeColumns = "lane, queue, line, state, in_line, behind, tries, tried, due"

func (s statement) place(p place) statement {
	return s.int64(p.lane.id).text(p.lane.Lane.Queue).text(p.line).text(string(p.state)).
		bool(p.inLine).bool(p.behind).int(p.tries).time(p.tried).time(p.due)
}

const selectPlace = "SELECT id, lane, line, state, in_line, behind, tries, tried, due FROM deliveries "

func (w *writer) scanPlace(r *row) place {
	return place{r.id(), w.laneIDs[r.int64()], r.text(), message.State(r.text()), r.bool(), r.bool(), r.int(), r.time(), r.time()}
}

func (w *writer) placeOf(id message.ID) (place, bool) {
	for r := range w.sql(selectPlace + "WHERE id = ?").id(id).rows() {
		return w.scanPlace(r), true
	}
	w.check(fmt.Errorf("delivery %d: %w", id, store.ErrNotFound))
	return place{}, false
}

func (p place) ticket() schedule.Ticket {
	return schedule.Ticket{ID: p.id, Lane: p.lane.Lane, Line: p.line, Tries: p.tries, Tried: p.tried, Due: p.due}
}

func (p place) blocking() bool { return p.state == message.Failed && p.inLine && !p.behind }

// staysInLine reports whether a delivery that has its place in a line keeps it in p's state.
func (w *writer) staysInLine(p place) bool {
	if p.lane.Lane.Queue == "" {
		return false
	}
	mode := w.queue(p.lane.Lane.Queue).Mode
	return p.state == message.Queued && mode.Ordered() || p.state == message.Failed && mode.Blocks()
}

// move takes a delivery from one place to the next. write must store the place
// that it is given.
func (w *writer) move(old, next place, write func(place)) {
	passed := old.state == message.Failed && !old.inLine && next.state == message.Failed
	next.inLine = !passed && w.staysInLine(next)
	stays := old.inLine && next.inLine && old.line == next.line && old.lane.Lane.Queue == next.lane.Lane.Queue
	next.behind = next.inLine && (!stays || old.behind)

	w.depart(old)
	write(next)
	w.arrive(next)
	if old.inLine && !old.behind && !stays {
		w.mend(old)
	}
	if next.inLine && !stays {
		w.mend(next)
	}
}

// mend restores the rule that only the first of a line is not behind, after
// one delivery has joined or left p's line.
func (w *writer) mend(p place) {
	for i, old := range w.front(p.lane.Lane.Queue, p.line) {
		next := old
		if next.behind = i > 0; next.behind == old.behind {
			continue
		}
		w.depart(old)
		w.sql("UPDATE deliveries SET behind = ? WHERE id = ?").bool(next.behind).id(next.id).run()
		if w.arrive(next); next.behind {
			w.stale(next.lane) // its ticket is void
		}
	}
}

// front returns the first two deliveries of a line.
func (w *writer) front(queue, line string) []place {
	return collect(w.sql(selectPlace+"WHERE queue = ? AND line = ? AND in_line ORDER BY id LIMIT 2").text(queue).text(line), w.scanPlace)
}

func (w *writer) depart(p place) { w.count(p, -1) }

// arrive counts a delivery in its new place. If nothing is ahead of it there,
// it gets a ticket, or may block its queue.
func (w *writer) arrive(p place) {
	w.count(p, +1)
	if p.state == message.Queued && !p.behind {
		w.effects.Tickets = append(w.effects.Tickets, p.ticket())
	}
	if name := p.lane.Lane.Queue; p.blocking() && !slices.Contains(w.doubtful, name) {
		w.doubtful = append(w.doubtful, name)
	}
}

func (w *writer) count(p place, n int) {
	l := p.lane
	w.touch(l)
	switch p.state {
	case message.Queued:
		if l.Waiting += n; p.tries > 0 {
			l.Retrying += n
		}
	case message.Failed:
		if l.Failed += n; p.blocking() {
			l.Blocking += n
		}
	case message.Delivered:
		l.Delivered += n
	case message.Cancelled:
		l.Cancelled += n
	case message.Filtered:
		l.Filtered += n
	default:
		w.check(fmt.Errorf("delivery %d: %q is not a stored state", p.id, p.state))
	}
}

func (w *writer) stale(l *lane) {
	if !slices.Contains(w.effects.Stale, l.Lane) {
		w.effects.Stale = append(w.effects.Stale, l.Lane)
	}
}

// The deliveries of a lane that have a ticket.
const (
	untriedTickets = "INDEXED BY waiting WHERE state = 'queued' AND lane = ? AND behind = 0 AND due = 0 ORDER BY id "
	retryTickets   = "INDEXED BY waiting WHERE state = 'queued' AND lane = ? AND behind = 0 AND due > 0 ORDER BY due, id "
)

func (w *writer) fill(page *schedule.Page) {
	l := w.lanes[page.Lane]
	if l == nil {
		return
	}
	query := selectPlace + untriedTickets + "LIMIT ?"
	if page.Retries {
		query = selectPlace + retryTickets + "LIMIT ?"
	}
	page.Tickets = collect(w.sql(query).int64(l.id).int(page.Limit), func(r *row) schedule.Ticket { return w.scanPlace(r).ticket() })
}

func (w *writer) suspect(s *store.Suspect) {
	if l := w.lanes[s.Lane]; l != nil {
		const mark = "UPDATE deliveries SET marks = marks | ? WHERE created <= ? AND id IN (SELECT id FROM deliveries "
		w.sql(mark + untriedTickets + "LIMIT ?)").int(markPossibleDuplicate).time(s.Before).int64(l.id).int(s.Fresh).run()
		w.sql(mark + retryTickets + ")").int(markPossibleDuplicate).time(s.Before).int64(l.id).run()
	}
}
