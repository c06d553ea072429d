package sqlite_test

import (
	"testing"

	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
	"github.com/sluice-engine/sluice/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Database {
		dir := t.TempDir()
		return storetest.Database{Open: func() (store.Store, error) { return sqlite.Open(dir) }}
	})
}

func BenchmarkAcceptAndSettle(b *testing.B) {
	storetest.Benchmark(b, func(b *testing.B) (store.Store, error) { return sqlite.Open(b.TempDir()) })
}
