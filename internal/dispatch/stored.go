package dispatch

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sluice-engine/sluice/internal/policy"
	"github.com/sluice-engine/sluice/internal/store"
)

// The keys of the dispatcher's records. They and the JSON of their values are
// part of the store's format.
const (
	keyRunning      = "running"       // true until a clean stop
	keyOverrides    = "overrides"     // all in one, so that an import is all or nothing
	keyQueueChanges = "queue changes" // by queue
	keyHomeQueues   = "home queues"   // the queue that each destination was last configured with
	keyChannel      = "channel "
	keySource       = "source "
	keyDestination  = "destination "
)

// stored is what the dispatcher keeps in the store's records.
type stored struct {
	unclean      bool // the last process did not stop cleanly
	overrides    []policy.Override
	queueChanges map[string]QueueChange
	homeQueues   map[string]string

	found   map[string][]byte // the records as they were at the start
	version int64
}

func (s *stored) load(records []store.Record) error {
	s.found = map[string][]byte{}
	for _, r := range records {
		s.found[r.Key], s.version = r.Value, max(s.version, r.Version)
	}
	return errors.Join(
		s.restore(keyRunning, &s.unclean),
		s.restore(keyOverrides, &s.overrides),
		s.restore(keyQueueChanges, &s.queueChanges),
		s.restore(keyHomeQueues, &s.homeQueues),
	)
}

// restore decodes the record that was found under key, if there was one.
func (s *stored) restore(key string, into any) error {
	if value, ok := s.found[key]; ok {
		if err := json.Unmarshal(value, into); err != nil {
			return fmt.Errorf("the store's record %q is damaged: %w", key, err)
		}
	}
	return nil
}

// put returns the step that stores value. Steps may be committed in any order,
// and the one made last wins.
func (s *stored) put(key string, value any, durable bool) *store.Put {
	encoded, _ := json.Marshal(value) // plain data, which cannot fail
	s.version++
	return &store.Put{Record: store.Record{Key: key, Version: s.version, Value: encoded}, Durable: durable}
}

// save puts what has changed of a channel's state in the outbox.
func (d *Dispatcher) save(c *channel) {
	if c.State != c.saved {
		if c.State.Status != c.saved.Status {
			d.log.Info("channel is "+string(c.State.Status), "channel", c.Name)
		}
		c.saved = c.State
		d.outbox.add(d.stored.put(keyChannel+c.Name, c.State, true))
	}
	for _, s := range c.sources {
		if s.State != s.saved {
			s.saved = s.State
			d.outbox.add(d.stored.put(keySource+c.Name+"/"+s.Name, s.State, false))
		}
	}
	for _, dest := range c.destinations {
		if dest.State != dest.saved {
			dest.saved = dest.State
			d.outbox.add(d.stored.put(keyDestination+dest.address.String(), dest.State, false))
		}
	}
}
