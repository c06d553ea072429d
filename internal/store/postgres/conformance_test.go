package postgres_test

import (
	"context"
	"testing"

	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/postgres"
	"github.com/sluice-engine/sluice/internal/store/storetest"
	"github.com/sluice-engine/sluice/internal/testenv"
)

// recycling returns databases from create, and again once they are emptied, which
// takes less time than making new ones.
func recycling(suite *testing.T, create func(testing.TB) string) func(*testing.T) storetest.Database {
	var free []string
	return func(t *testing.T) storetest.Database {
		if len(free) == 0 {
			free = append(free, create(suite))
		}
		url := free[0]
		free = free[1:]
		t.Cleanup(func() {
			if _, err := testenv.SQL(url, "DROP SCHEMA IF EXISTS sluice CASCADE"); err != nil {
				t.Fatal(err)
			}
			free = append(free, url)
		})
		return storetest.Database{
			Open: func() (store.Store, error) { return postgres.Open(context.Background(), url) },
			Lapse: func(node string) error {
				const pastItsTerm = "7000000000" // nanoseconds
				_, err := testenv.SQL(url, "UPDATE sluice.nodes SET expires = expires - "+pastItsTerm+" WHERE id = '"+node+"'")
				return err
			},
		}
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	storetest.Run(t, recycling(t, testenv.SharedPostgres(t).Database))
}

func TestConformanceThroughPgBouncer(t *testing.T) {
	t.Parallel()
	storetest.RunQuick(t, recycling(t, testenv.PgBouncer(t, testenv.SharedPostgres(t)).Database))
}

func BenchmarkAcceptAndSettle(b *testing.B) {
	storetest.Benchmark(b, func(b *testing.B) (store.Store, error) {
		return postgres.Open(b.Context(), testenv.SharedPostgres(b).Database(b))
	})
}
