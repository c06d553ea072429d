package dispatch

import (
	"errors"
	"time"

	"github.com/sluice-engine/sluice/internal/budget"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/schedule"
	"github.com/sluice-engine/sluice/internal/store"
)

// prepare reads a job's parcel into p, finds room for it, and claims the delivery.
//
// The claim comes after every wait. One that is found unsettled is taken to mean
// that bytes have left, which under on_no_reply: fail fails the delivery.
func (d *Dispatcher) prepare(j *job, share *budget.Share, p *message.Parcel) ending {
	if how := d.load(j, share, p); how != ready {
		return how
	}
	if !d.persist("store the start of an attempt", func() error { return d.writer.Claim(&j.claim) }) {
		return abandoned
	}
	if !j.claim.Granted {
		return overruled
	}
	if j.claim.Recorded {
		if j.claim.Revision != p.Revision { // another node has changed it, which the claim now prevents
			j.recent = recentDelivery{}
			if how := d.read(j, p); how != ready {
				return how
			}
			share.TryAwait(p.Size()) // it is too late to wait, so it goes even without room
		}
		p.Begun = j.claim.Begun // and not because of this very claim
	}
	p.PossibleDuplicate = p.PossibleDuplicate || p.Begun && j.sender != nil
	return ready
}

// load reads a parcel and finds room for it. Only reading tells its size, so one
// that must wait for room is let go of, and read again.
func (d *Dispatcher) load(j *job, share *budget.Share, p *message.Parcel) ending {
	if how := d.read(j, p); how != ready {
		return how
	}
	size := p.Size()
	if !share.TryAwait(size) {
		*p, j.recent = message.Parcel{}, recentDelivery{}
		if share.Await(d.work, size) != nil || !d.stillDue(j) {
			return overruled
		}
		if how := d.read(j, p); how != ready {
			return how
		}
	}
	if size > budget.Small && !d.stillDue(j) {
		return overruled
	}
	return ready
}

func (d *Dispatcher) read(j *job, p *message.Parcel) ending {
	if j.recent.message != nil {
		*p = j.recent.message.Parcel(j.recent.index)
		return ready
	}
	how := ready
	if !d.persist("read a delivery", func() (err error) {
		*p, err = d.store.Parcel(d.work, j.claim.ID)
		switch j.damage = nil; {
		case unreadable(p, err):
			j.damage = err
		case errors.Is(err, store.ErrNotFound): // another node has finished and purged it
			how = overruled
		default:
			return err
		}
		return nil
	}) {
		return abandoned
	}
	return how
}

// stillDue starts a job's clock anew after the wait for a large payload, unless
// meanwhile its queue has been stopped, its receiver has been found to be down,
// or the node's leases have lapsed.
func (d *Dispatcher) stillDue(j *job) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	obstacle, _ := d.scheduler.Obstacle(j.claim.Lane, now)
	if d.stopping || d.member.term() == nil || obstacle == schedule.Shut || obstacle == schedule.Resting {
		return false
	}
	j.start = j.destination.Begin(now)
	return true
}
