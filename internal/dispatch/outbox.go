package dispatch

import (
	"sync"

	"github.com/sluice-engine/sluice/internal/alert"
	"github.com/sluice-engine/sluice/internal/store"
)

// An outbox holds what the policies have decided and the store has not yet
// heard. It is written with the outcome that caused it, or else on its own.
type outbox struct {
	records map[string]*store.Put
	alerts  []alert.Alert
	// relay has the alerts of an outbox that was taken, and is nil if it had none.
	relay *relay
}

// A relay keeps alerts in order between their outboxes and the store. Outboxes
// are written in any order, and news of a recovery must not overtake news of
// the error, so each write carries all the alerts that have been taken so far.
type relay struct {
	writing sync.Mutex    // taken after routing and before mu
	alerts  []alert.Alert // guarded by mu
}

func (o *outbox) empty() bool { return len(o.records) == 0 && len(o.alerts) == 0 }

func (o *outbox) add(put *store.Put) {
	if o.records == nil {
		o.records = map[string]*store.Put{}
	}
	if had := o.records[put.Record.Key]; had == nil || had.Record.Version < put.Record.Version {
		o.records[put.Record.Key] = put
	}
}

// takeOutbox empties the outbox. The caller must give the result to writeWith.
func (d *Dispatcher) takeOutbox() outbox {
	o := &d.outbox
	taken := outbox{records: o.records}
	if len(o.alerts) > 0 {
		if o.relay == nil {
			o.relay = &relay{}
		}
		o.relay.alerts, taken.relay = append(o.relay.alerts, o.alerts...), o.relay
	}
	o.records, o.alerts = nil, nil
	return taken
}

// writeWith commits steps together with what was taken from the outbox. If that
// fails, the records go back, and the alerts are sent from memory.
func (d *Dispatcher) writeWith(o outbox, steps ...store.Step) error {
	for _, put := range o.records {
		steps = append(steps, put)
	}
	var routes []string
	if o.relay != nil {
		o.relay.writing.Lock()
		defer o.relay.writing.Unlock()
		d.mu.Lock()
		o.alerts, o.relay.alerts = o.relay.alerts, nil
		for _, route := range d.plan.AlertRoutes {
			routes = append(routes, route.Name)
		}
		d.mu.Unlock()
	}
	if len(o.alerts) > 0 {
		accept := &store.Accept{}
		for _, a := range o.alerts {
			accept.Messages = append(accept.Messages, a.Route(routes))
		}
		steps = append(steps, accept)
	}
	if len(steps) == 0 {
		return nil
	}
	err := d.writer.Do(steps...)
	if err != nil {
		d.keepUnstored(o, routes)
	}
	return err
}

func (d *Dispatcher) keepUnstored(o outbox, routes []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, put := range o.records {
		d.outbox.add(put)
	}
	for _, a := range o.alerts {
		for _, route := range routes {
			select {
			case d.unstored[route] <- a:
			default: // it is in the log, and the route has enough like it to send
			}
		}
	}
	// An idle engine has no later write for the records to go with.
	select {
	case d.flush <- struct{}{}:
	default:
	}
}

// writeOutbox stores what is in the outbox now.
func (d *Dispatcher) writeOutbox() error {
	d.mu.Lock()
	o := d.takeOutbox()
	d.mu.Unlock()
	return d.writeWith(o)
}

func (d *Dispatcher) flushOutbox() {
	for {
		select {
		case <-d.flush:
			d.persist("store the state of the channels", d.writeOutbox)
		case <-d.work.Done():
			return
		}
	}
}
