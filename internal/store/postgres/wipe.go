package postgres

import "context"

// Wipe implements [store.Keeper]. What a server keeps of removed rows is beyond a client's reach.
func (*Store) Wipe(context.Context) error { return nil }
