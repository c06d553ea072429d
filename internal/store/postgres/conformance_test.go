package postgres_test

import (
	"context"
	"testing"

	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/postgres"
	"github.com/sluice-engine/sluice/internal/store/storetest"
	"github.com/sluice-engine/sluice/internal/testenv"
)

func database(url string) storetest.Database {
	return storetest.Database{
		Open: func() (store.Store, error) { return postgres.Open(context.Background(), url) },
		Lapse: func(node string) error {
			_, err := testenv.SQL(url, "UPDATE sluice.nodes SET expires = expires - 7e9 WHERE id = '"+node+"'")
			return err
		},
	}
}

func TestConformance(t *testing.T) {
	t.Parallel()
	server := testenv.SharedPostgres(t)
	storetest.Run(t, func(t *testing.T) storetest.Database { return database(server.Database(t)) })
}

func TestConformanceThroughPgBouncer(t *testing.T) {
	t.Parallel()
	bouncer := testenv.PgBouncer(t, testenv.SharedPostgres(t))
	storetest.RunQuick(t, func(t *testing.T) storetest.Database { return database(bouncer.Database(t)) })
}

func BenchmarkAcceptAndSettle(b *testing.B) {
	storetest.Benchmark(b, func(b *testing.B) (store.Store, error) {
		return postgres.Open(b.Context(), testenv.SharedPostgres(b).Database(b))
	})
}
