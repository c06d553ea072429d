package console

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/sluice-engine/sluice/internal/link"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/phrase"
)

// A need is something that wants a person's attention, with what to do about it.
type need struct {
	Key           string // the same from one update to the next
	State         string
	Title, Detail string
	Actions       []action

	channel, queue string     // what it concerns
	blocker        message.ID // whose error is its detail
}

// urgency ranks needs by state: first what stays stuck until a person acts.
var urgency = []string{"damaged", "disk_low", "halted", "blocked", "down", "failing", "stopped", "pushing_back", "failed", "differs"}

// needs returns the most urgent needs of those that are relevant.
func (v *visit) needs(s *ops.Status, relevant func(need) bool) ([]need, error) {
	var all []need
	for _, c := range s.Channels {
		all = append(all, v.channelNeeds(c, s.Disk.Shortage() != "")...)
	}
	for _, q := range s.Queues {
		all = append(all, v.queueNeeds(q)...)
	}
	all = slices.DeleteFunc(append(all, v.engineNeeds(s)...), func(n need) bool { return !relevant(n) })
	slices.SortStableFunc(all, func(a, b need) int { return slices.Index(urgency, a.State) - slices.Index(urgency, b.State) })

	const listed = 12
	if len(all) > listed+1 {
		all = append(all[:listed], need{
			Key: "more", Title: fmt.Sprintf("And %s more", number(len(all)-listed)), Detail: "They show here as those above are dealt with.",
			Actions: []action{goTo("Queues", "/queues"), goTo("Destinations", "/policies")},
		})
	}
	for i := range all {
		if err := v.explainBlock(&all[i]); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (v *visit) channelNeeds(c ops.Channel, diskLow bool) (needs []need) {
	add := func(n need) {
		n.Key, n.channel = "channel-"+c.Name+"-"+n.Key, c.Name
		needs = append(needs, n)
	}
	switch start := v.forOperator(v.startChannelAction(c.Name)); {
	case !c.Restart.IsZero():
		add(need{State: "halted", Title: fmt.Sprintf("Channel %s is halted, and restarts in %s", c.Name, phrase.Span(time.Until(c.Restart))), Detail: capital(c.Reason), Actions: start})
	case c.State == message.Halted:
		add(need{State: "halted", Title: fmt.Sprintf("Channel %s is halted", c.Name), Detail: capital(c.Reason), Actions: start})
	case c.State == message.Stopped:
		add(need{State: "stopped", Title: fmt.Sprintf("Channel %s is stopped", c.Name), Detail: "It takes nothing and sends nothing.", Actions: start})
	case c.PushingBack && !diskLow: // which holds every channel, and is told once
		add(need{State: "pushing_back", Title: fmt.Sprintf("Channel %s is pushing back", c.Name), Detail: "It accepts no new message until its deliveries go, or a low disk has room."})
	}
	for _, source := range c.Sources {
		if source.Errors > 0 {
			add(need{Key: "source-" + source.Name, State: "failing", Title: fmt.Sprintf("Channel %s cannot receive", c.Name), Detail: source.Error})
		}
	}
	for _, d := range c.Destinations {
		if to := (destination{d}); d.Errors > 0 && d.Backlog > 0 {
			add(need{
				Key: "destination-" + d.Name, State: to.Health(), queue: d.Queue,
				Title:   fmt.Sprintf("%s is %s, with %s waiting", to.Address(), to.Health(), number(d.Backlog)),
				Detail:  fmt.Sprintf("%s in a row, and nothing is lost. The last: %s", count(d.Errors, "send error"), d.LastError),
				Actions: []action{goTo("Policy", policyPath(to.Address())), goTo("See what waits", link.With("/deliveries", "destination", to.Address(), "state", waiting))},
			})
		}
	}
	return needs
}

func (v *visit) queueNeeds(q ops.Queue) []need {
	n := need{Key: "queue-" + q.Name, State: string(q.State), queue: q.Name}
	switch {
	case q.State == message.Blocked:
		n.Title, n.blocker = fmt.Sprintf("Queue %s is blocked, with %s waiting", q.Name, number(q.Backlog)), q.BlockedBy
	case q.State == message.Stopped:
		n.Title, n.Detail = fmt.Sprintf("Queue %s is stopped, with %s waiting", q.Name, number(q.Backlog)), "It goes on accepting, and sends nothing."
		n.Actions = v.forOperator(v.startQueueAction(q.Name))
	case q.BlockedLines > 0:
		n.State, n.Title = "blocked", fmt.Sprintf("Queue %s has %s", q.Name, count(q.BlockedLines, "blocked line"))
		n.Detail = "Each waits until its failed delivery is dealt with. The other lines go on."
		n.Actions = []action{goTo("See what blocks them", link.Errors("queue", q.Name)).primary()}
	default:
		return nil
	}
	return []need{n}
}

// explainBlock completes the need of a blocked queue from the delivery that blocked it.
func (v *visit) explainBlock(n *need) error {
	if n.blocker == 0 {
		return nil
	}
	d, err := v.engine.Standing(v.ctx, n.blocker)
	if err != nil && !isNotFound(err) {
		return err
	}
	if d.State == message.Failed && d.Queue == n.queue {
		n.Detail = fmt.Sprintf("Delivery %d failed: %s", d.ID, d.Error)
		n.Actions = []action{goTo(fmt.Sprint("Open delivery ", d.ID), link.Delivery(d.ID)).primary()}
	} else {
		n.Detail = fmt.Sprintf("Delivery %d has been dealt with, and the queue waits to be started.", n.blocker)
		n.Actions = v.forOperator(v.startQueueAction(n.queue))
	}
	return nil
}

// engineNeeds returns those that belong to no channel or queue.
func (v *visit) engineNeeds(s *ops.Status) (needs []need) {
	if s.Damage != "" {
		needs = append(needs, need{Key: "damage", State: "halted", Title: "The store is damaged", Detail: capital(s.Damage)})
	}
	if shortage := s.Disk.Shortage(); shortage != "" {
		needs = append(needs, need{Key: "disk", State: "halted", Title: "The disk is low", Detail: capital(shortage) + ". Deliveries go on."})
	}
	if s.Damage != "" {
		needs = append(needs, need{Key: "damage", State: "damaged", Title: "Not all of the store can be read", Detail: capital(s.Damage)})
	}
	if shortage := s.Disk.Shortage(); shortage != "" {
		needs = append(needs, need{Key: "disk", State: "disk_low", Title: "Make room on the disk", Detail: capital(shortage)})
	}
	for _, d := range s.Removed {
		address := destination{d}.Address()
		needs = append(needs, need{
			Key: "removed-" + address, State: "blocked", Title: address + " is no longer in the configuration", channel: d.Channel, queue: d.Queue,
			Detail:  fmt.Sprintf("It has %s waiting and %s failed. Put it back, or move them to another destination.", number(d.Backlog), number(d.Failed)),
			Actions: v.forOperator(v.confirm("Move…", ops.Move, "destination", address).primary()),
		})
	}
	for _, route := range s.Alerts {
		if route.Errors > 0 || route.Failed > 0 {
			needs = append(needs, need{
				Key: "alerts-" + route.Name, State: "failing", Title: "Alerts are not all getting out by " + route.Name,
				Detail: cmp.Or(route.LastError, "Some were refused."), Actions: []action{goTo("See the alerts", "/alerts")},
			})
		}
	}
	if failed := sumUp(s).Failed; failed > 0 {
		needs = append(needs, need{
			Key: "errors", State: "failed", Title: "The error queue holds " + count(failed, "delivery"),
			Detail: "Failed deliveries are kept, and are not sent again until a person retries them.", Actions: []action{goTo("See why", "/errors")},
		})
	}
	if slices.ContainsFunc(s.Nodes, func(n ops.ClusterNode) bool { return n.Differs }) {
		needs = append(needs, need{
			Key: "nodes", State: "differs", Title: "The nodes do not all have the same configuration",
			Detail: "Give each the same file, and reload it.", Actions: []action{goTo("See the nodes", "/nodes")},
		})
	}
	return needs
}
