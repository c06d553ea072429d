package streamstate

import (
	"context"
	"time"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
	"github.com/sluice-engine/sluice/internal/store"
)

const (
	// segmentWeight is what a segment counts besides its bytes, since each is a read when the script starts.
	segmentWeight = 4 << 10
	// leastChurn keeps a small part from being compacted at every turn.
	leastChurn = 4 << 20
	// sweptAtOnce is how many segments one commit removes.
	sweptAtOnce = 256
)

// Overgrown returns a part whose log should be compacted, or nil. That costs as much as the part
// is large, so it waits until as much has changed. But a log still has the rows that have left its
// part, which may be a patient's, so it waits no longer than maxAge.
func (j *Journal) Overgrown(now time.Time, maxAge time.Duration) *Part {
	for i := range j.Parts {
		if p := &j.Parts[i]; p.Churn > p.Bytes+leastChurn || p.Churn > 0 && now.Sub(p.ChurnSince) > maxAge {
			return p
		}
	}
	return nil
}

// Compact gives a part a new log that has only what the part holds. It calls commit for each segment,
// so that no transaction is long. Until the last, the new log is litter, which is what a crash leaves.
func (j *Journal) Compact(ctx context.Context, p *Part, commit func() error) error {
	j.Litter = append(j.Litter, j.newLog())
	var (
		next      = &j.Litter[len(j.Litter)-1]
		s         segment
		commitErr error
	)
	err := j.walk(ctx, p, func(e streamql.Entry) bool {
		if s = s.with(e); len(s) >= segmentBytes {
			j.append(next, s)
			s, commitErr = nil, commit()
		}
		return commitErr == nil
	})
	switch {
	case err != nil:
		return err
	case commitErr != nil:
		return commitErr
	case len(s) > 0:
		j.append(next, s)
	}
	p.Log, *next, p.Churn, p.ChurnSince = *next, p.Log, 0, time.Time{}
	return commit()
}

// Sweep removes some of the litter.
func (j *Journal) Sweep() {
	for swept := 0; swept < sweptAtOnce && len(j.Litter) > 0; {
		l := &j.Litter[0]
		if l.Segments == 0 {
			j.Litter = j.Litter[1:]
			continue
		}
		l.Segments, swept = l.Segments-1, swept+1
		j.changes.Written = append(j.changes.Written, store.StateEntry{StateKey: l.key(j.channel, l.Segments)})
	}
}
