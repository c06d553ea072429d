package node

import (
	"context"
	"fmt"

	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/setting"
	"github.com/sluice-engine/sluice/internal/store"
	"github.com/sluice-engine/sluice/internal/store/postgres"
	"github.com/sluice-engine/sluice/internal/store/sqlite"
)

// OpenStore opens the PostgreSQL store at url, or, if that is empty, the SQLite
// store in a data folder that exists.
func OpenStore(ctx context.Context, url setting.Secret, data string) (store.Store, error) {
	if err := config.CheckStore(url); err != nil {
		return nil, fmt.Errorf("the store: %w", err)
	}
	if url != "" {
		return postgres.Open(ctx, string(url))
	}
	return sqlite.Open(data)
}
