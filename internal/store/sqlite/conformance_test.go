package sqlite_test

import (
	"testing"

	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
	"github.com/sluice-engine/sluice/internal/store/storetest"
)

func TestConformance(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		dir := t.TempDir()
		return func() (store.Store, error) { return sqlite.Open(dir) }
	})
}
