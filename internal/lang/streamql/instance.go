package streamql

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/lang/streamql/aggregate"
	"github.com/sluice-engine/sluice/internal/lang/streamql/expr"
	"github.com/sluice-engine/sluice/internal/lang/streamql/limit"
	"github.com/sluice-engine/sluice/internal/lang/streamql/pattern"
	"github.com/sluice-engine/sluice/internal/lang/streamql/state"
	"github.com/sluice-engine/sluice/internal/lang/streamql/window"
)

// A liveQuery is a query in a machine. A script has no cycles, so a query is never
// entered while it is at work, and one set of buffers serves all its instances.
type liveQuery struct {
	*query
	m     *Machine
	frame *expr.Frame
	part  *state.Part

	only      *instance            // outside partitions
	instances map[string]*instance // within one, those that hold something, by key
	spare     []*instance
	workspace *pattern.Workspace

	isDirect       bool
	refused        []refusal
	hasFaultStream bool // set while it works on a single event of a stream that has one

	admitted, sifted []Event
	arrivals         []window.Arrival
	batches          [2][]state.Row // for the window of each input
	released         []state.Row    // for the output limit
	partners         []*state.Held
	noRows           state.Rows // those of a side without a window
	pair             Event
	selection
}

// An instance is the state of a query for one key of its partition, or all of it outside partitions.
type instance struct {
	*liveQuery
	home    state.Shelf
	listed  bool
	windows [2]window.Window
	groups  *aggregate.Groups
	ledger  *aggregate.Ledger
	matcher *pattern.Matcher
	limiter *limit.Limiter
}

func (m *Machine) newQuery(q *query, part *state.Part) *liveQuery {
	live := &liveQuery{query: q, m: m, frame: &m.frame, part: part, isDirect: q.direct()}
	if q.pattern != nil {
		live.workspace = q.pattern.NewWorkspace(&m.frame)
	}
	if q.partition == nil {
		live.only = live.newInstance()
	} else {
		live.instances = map[string]*instance{}
	}
	m.queries[q.number] = live
	return live
}

// newInstance must keep to its order, since the slots of the shelf are stored.
func (q *liveQuery) newInstance() *instance {
	x := &instance{liveQuery: q}
	x.home.Part = q.part
	if q.partition != nil {
		x.home.Fired = x.release
	}
	for side, in := range q.inputs {
		if in.window != nil {
			x.windows[side] = in.window.New(window.Place{
				Shelf: &x.home, Stage: state.InputStage + state.Stage(side), Indexes: in.indexes, Batch: &q.batches[side],
				Emit: func(batch []state.Row) { x.process(side, batch) },
			})
		}
	}
	if q.pattern != nil {
		x.matcher = q.workspace.NewMatcher(&x.home, x.matched)
	}
	if q.plan != nil {
		x.groups = q.plan.NewGroups(&x.home)
	}
	if q.ledgered {
		x.ledger = x.groups.NewLedger()
	}
	if q.tree.Rate != nil {
		place := limit.Place{Shelf: &x.home, Stage: state.OutputStage, Batch: &q.released, Emit: x.emit}
		if q.replays {
			place.Replay = x.replay
			if q.inputs[x.replayedSide()].mode() == aggregate.Sliding {
				place.Stage = state.SnapshotStage
			}
		}
		x.limiter = limit.New(q.tree.Rate, place)
	}
	return x
}

// instance returns the state for a key. The caller must release it afterwards.
func (q *liveQuery) instance(key string) *instance {
	if q.only != nil {
		return q.only
	}
	x := q.instances[key]
	if x != nil {
		return x
	}
	if last := len(q.spare) - 1; last >= 0 {
		x, q.spare = q.spare[last], q.spare[:last]
	} else {
		x = q.newInstance()
	}
	x.home.Key = key
	return x
}

// release keeps an instance under its key for just as long as it holds something.
func (x *instance) release() {
	const mostSpare = 64
	switch {
	case x == x.only:
	case !x.home.Empty():
		x.list()
	default:
		if x.listed {
			delete(x.instances, x.home.Key)
			x.part.Charge(-x.size())
		}
		if x.listed = false; len(x.spare) < mostSpare {
			x.spare = append(x.spare, x)
		}
	}
}

func (x *instance) list() {
	if !x.listed && x != x.only {
		if x.listed = true; x.m.space.Durable {
			x.home.Key = strings.Clone(x.home.Key)
		}
		x.instances[x.home.Key] = x
		x.part.Charge(x.size())
	}
}

// size estimates the memory of an instance that is empty.
func (x *instance) size() int {
	const baseSize, operatorSize = 256, 448
	size := baseSize + len(x.home.Key)
	for _, has := range [...]bool{x.windows[0] != nil, x.windows[1] != nil, x.groups != nil, x.ledger != nil, x.matcher != nil, x.limiter != nil} {
		if has {
			size += operatorSize
		}
	}
	return size
}

func (q *liveQuery) all() []*instance {
	if q.only != nil {
		return []*instance{q.only}
	}
	all := slices.Collect(maps.Values(q.instances))
	slices.SortFunc(all, func(a, b *instance) int { return strings.Compare(a.home.Key, b.home.Key) })
	return all
}

func (q *liveQuery) shelf(key string) *state.Shelf {
	x := q.instance(key)
	x.list()
	return &x.home
}

func (q *liveQuery) clear() {
	for _, x := range q.all() {
		x.home.Clear()
		x.release()
	}
}

func (q *liveQuery) resume() {
	for _, x := range q.all() {
		x.resume()
	}
	if q.only != nil {
		q.start("", q.part.Origin)
	} else if keys := q.m.keyLists[q.partition.number]; keys != nil && q.timed() {
		for _, key := range keys.all() {
			q.start(key, q.part.Origin)
		}
	}
}

// timed reports whether the query begins by waiting for time to pass.
func (q *query) timed() bool { return q.pattern != nil && q.pattern.Timed() }

// start begins that wait for a key, unless it has begun. It does so at the present time, or at a later one.
func (q *liveQuery) start(key string, at int64) {
	if q.timed() {
		x, now := q.instance(key), q.m.space.Now
		q.m.space.Now = max(now, at)
		x.matcher.Start()
		q.m.space.Now = now
		x.release()
	}
}

func (x *instance) resume() {
	for _, w := range x.windows {
		if w != nil {
			w.Resume()
		}
	}
	if x.ledger != nil {
		x.ledger.Resume()
	} else if x.aggregates != nil && x.mode != aggregate.Running {
		x.recount()
	}
	if x.limiter == nil {
		return
	}
	x.limiter.Resume()
	if x.replays && x.rowsOf(x.replayedSide()).Len() > 0 {
		x.limiter.Take(nil)
	}
}
