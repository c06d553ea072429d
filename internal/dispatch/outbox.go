package dispatch

import (
	"github.com/sluice-engine/sluice/internal/alert"
	"github.com/sluice-engine/sluice/internal/store"
)

// An outbox holds what the policies have decided and the store has not yet
// heard. It is written with the outcome that caused it, or else on its own.
type outbox struct {
	records map[string]*store.Put
	alerts  []alert.Alert
	routes  []string // of the alerts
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

func (d *Dispatcher) takeOutbox() outbox {
	o := d.outbox
	d.outbox = outbox{}
	if len(o.alerts) > 0 {
		for _, route := range d.plan.AlertRoutes {
			o.routes = append(o.routes, route.Name)
		}
	}
	return o
}

// writeWith commits steps together with what was taken from the outbox. If that
// fails, the records go back, and the alerts are sent from memory.
func (d *Dispatcher) writeWith(o outbox, steps ...store.Step) error {
	for _, put := range o.records {
		steps = append(steps, put)
	}
	if len(o.alerts) > 0 {
		accept := &store.Accept{}
		for _, a := range o.alerts {
			accept.Messages = append(accept.Messages, a.Route(o.routes))
		}
		steps = append(steps, accept)
	}
	if len(steps) == 0 {
		return nil
	}
	err := d.writer.Do(steps...)
	if err != nil {
		d.keepUnstored(o)
	}
	return err
}

func (d *Dispatcher) keepUnstored(o outbox) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, put := range o.records {
		d.outbox.add(put)
	}
	for _, a := range o.alerts {
		for _, route := range o.routes {
			select {
			case d.unstored[route] <- a:
			default: // it is in the log, and the route has enough like it to send
			}
		}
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
