package api

import (
	"context"
	"net/http"
	"net/url"

	"github.com/sluice-engine/sluice/internal/engine/core"
	"github.com/sluice-engine/sluice/internal/ops"
)

type queueName struct {
	Name string `path:"name" doc:"A slash in it is written %2F."`
}

func (s *server) queueRoutes() {
	handle(s, operation("GET /queues", "list-queues", "The queues"),
		func(ctx context.Context, _ *struct{}) ([]ops.Queue, error) {
			status, err := services(ctx).Monitor.Status(ctx)
			return status.Queues, err
		})
	handle(s, operation("POST /queues/{name}/stop", "stop-queue", "Stop a queue"),
		func(ctx context.Context, in *queueName) (ops.Queue, error) {
			return services(ctx).Control.StopQueue(in.Name)
		})
	handle(s, operation("POST /queues/{name}/start", "start-queue", "Start a stopped or blocked queue"),
		func(ctx context.Context, in *queueName) (ops.Queue, error) {
			return services(ctx).Control.StartQueue(ctx, in.Name)
		})
	handle(s, operation("POST /queues/{name}/reset", "reset-queue", "Return a queue to the configuration's settings"),
		func(ctx context.Context, in *queueName) (ops.Queue, error) {
			return services(ctx).Control.ResetQueue(in.Name, "")
		})
	handle(s, operation("PATCH /queues/{name}", "set-queue", "Change a queue's mode, priority or thread count"),
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
			Body core.QueueChange
		}) (ops.Queue, error) {
			return services(ctx).Control.SetQueue(in.Name, "", in.Body)
		})
}

// Queues returns the queues.
func (c *Client) Queues(ctx context.Context) ([]ops.Queue, error) {
	return call[[]ops.Queue](ctx, c, get("/queues", nil))
}

// Queue stops, starts or resets a queue, as verb says.
func (c *Client) Queue(ctx context.Context, name, verb string) (ops.Queue, error) {
	return call[ops.Queue](ctx, c, post("/queues/"+url.PathEscape(name)+"/"+verb))
}

// SetQueue calls [ops.Control.SetQueue].
func (c *Client) SetQueue(ctx context.Context, name string, change core.QueueChange) (ops.Queue, error) {
	return call[ops.Queue](ctx, c, withJSON(request{method: http.MethodPatch, path: "/queues/" + url.PathEscape(name)}, change))
}
