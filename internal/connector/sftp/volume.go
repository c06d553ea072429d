package sftp

import (
	"context"
	"sync"

	"github.com/sluice-engine/sluice/internal/connector/folder"
)

// A volume is a server as a [folder.Volume].
type volume struct {
	*folder.Pool
	server        *Server
	allowUnsynced bool

	mu sync.Mutex
	// keyType is the type of the host key that was last trusted. It is asked for first, because
	// servers shut out a client that often hangs up before it logs in.
	keyType string
}

func newVolume(server *Server, allowUnsynced bool) *volume {
	v := &volume{server: server, allowUnsynced: allowUnsynced}
	v.Pool = folder.NewPool(v.connect)
	return v
}

func (v *volume) Place(dir string) string { return v.Address(dir) }

func (v *volume) Address(dir string) string { return v.server.folderURL(dir) }

func (v *volume) connect(ctx context.Context) (folder.Connection, error) {
	v.mu.Lock()
	likeliest := v.keyType
	v.mu.Unlock()
	c, err := dial(ctx, v.server, likeliest)
	if err != nil {
		return nil, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.keyType = (*c.hostKey.Load()).Type()
	return remote{c, v.allowUnsynced}, nil
}
