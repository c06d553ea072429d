package relational_test

import (
	"context"
	"testing"

	"github.com/sluice-engine/sluice/internal/base/seal"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
	"github.com/sluice-engine/sluice/internal/store/storetest"
)

// A checkedStore fails any commit that leaves its cache wrong.
type checkedStore struct{ *sqlite.Store }

func (s checkedStore) Commit(in store.Partitions, steps []store.Step, durable bool) (store.Effects, error) {
	e, err := s.Store.Commit(in, steps, durable)
	if err != nil {
		return e, err
	}
	return e, s.CheckCache(context.Background())
}

// A history is too short to fill a cache of the usual size. The store is encrypted too, so
// that the promises are also held where lines go by their hashes.
func TestPromisesWithASmallCache(t *testing.T) {
	storetest.RunPromises(t, 20, func(t *testing.T) storetest.Database {
		dir, keys := t.TempDir(), []seal.Key{seal.NewKey()}
		return storetest.Database{Open: func() (store.Store, error) {
			s, err := sqlite.Open(dir)
			if err != nil {
				return nil, err
			}
			s.LimitCache(12, 3)
			return checkedStore{s}, s.UseKeys(t.Context(), keys)
		}}
	})
}
