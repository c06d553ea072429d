package ops

import (
	"time"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/route"
	"github.com/sluice-engine/sluice/internal/store"
)

// editVerb signs an edit, which is otherwise no [Verb].
const editVerb Verb = "edit"

// signed returns act with the actor's name on each step that it makes, for the timeline of a journey.
func (a asker) signed(verb Verb, act action) action {
	by := store.Signature{Actor: a.actor.Name, Action: string(verb)}
	return func(p message.Parcel, routes *route.Table, now time.Time) (store.Step, error) {
		step, err := act(p, routes, now)
		switch s := step.(type) {
		case *store.Revise:
			s.By = by
		case *store.Replay:
			s.By = by
		}
		return step, err
	}
}
