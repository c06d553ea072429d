package s3

import (
	"context"
	"net/url"
	"sync"

	"github.com/sluice-engine/sluice/internal/connector/folder"
	"github.com/sluice-engine/sluice/internal/connector/httpclient"
	"github.com/sluice-engine/sluice/internal/message"
)

// A volume is a bucket as a [folder.Volume].
type volume struct {
	*Server
	stamps map[string]string // headers for each object that is written; an empty one is left out

	mu     sync.Mutex
	url    *url.URL
	client *httpclient.Client // nil until the first use
}

func (v *volume) Place(dir string) string   { return v.folderURL(dir) }
func (v *volume) Address(dir string) string { return v.folderURL(dir) }

func (v *volume) Use(ctx context.Context, work func(folder.FS) error) error {
	if err := v.prepare(); err != nil {
		return &folder.UnreachableError{Problem: message.ProblemOf(err), NoEffect: true}
	}
	return work(bucket{v, ctx})
}

// prepare makes the client, which reads the files of the tls setting.
func (v *volume) prepare() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.client != nil {
		return nil
	}
	config, err := v.TLS.Config()
	if err != nil {
		return err
	}
	// Check has tried both URLs.
	v.url, _ = v.endpoint()
	proxy, _ := httpclient.ParseProxy(v.Proxy)
	v.client = httpclient.New(v.url, proxy, config)
	return nil
}

func (v *volume) Disconnect() {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.client != nil {
		v.client.Close()
	}
}
