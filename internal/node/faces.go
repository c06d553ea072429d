package node

import (
	"net/http"

	"github.com/sluice-engine/sluice/internal/node/health"
	"github.com/sluice-engine/sluice/internal/ui/console"
)

// withConsole sends the paths that programs use to api, and all other paths to the console.
func (n *Node) withConsole(api http.Handler) http.Handler {
	mux := http.NewServeMux()
	for _, path := range []string{"/api/", "/metrics", health.HealthPath, health.LivePath} {
		mux.Handle(path, api)
	}
	mux.Handle("/", console.Handler(n.Engine, n.Auth, console.Options{
		Proxied: n.Config().AdminBehindProxy, URL: func() string { return n.Config().ConsoleURL }, Log: n.options.Log,
	}))
	return mux
}
