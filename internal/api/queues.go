package api

import (
	"context"

	"github.com/sluice-engine/sluice/internal/dispatch"
	"github.com/sluice-engine/sluice/internal/ops"
)

type queueName struct {
	Name string `path:"name" doc:"A slash in it is written %2F."`
}

func (s *server) queueRoutes() {
	e := s.engine
	handle(s, operation("GET /queues", "list-queues", "The queues"),
		func(ctx context.Context, _ *struct{}) ([]ops.Queue, error) {
			status, err := e.Status(ctx)
			return status.Queues, err
		})
	handle(s, operation("POST /queues/{name}/stop", "stop-queue", "Stop a queue"),
		func(_ context.Context, in *queueName) (ops.Queue, error) { return e.StopQueue(in.Name) })
	handle(s, operation("POST /queues/{name}/start", "start-queue", "Start a stopped or blocked queue"),
		func(ctx context.Context, in *queueName) (ops.Queue, error) { return e.StartQueue(ctx, in.Name) })
	handle(s, operation("POST /queues/{name}/reset", "reset-queue", "Return a queue to the configuration's settings"),
		func(_ context.Context, in *queueName) (ops.Queue, error) { return e.ResetQueue(in.Name) })
	handle(s, operation("PATCH /queues/{name}", "set-queue", "Change a queue's mode, priority or thread count"),
		func(_ context.Context, in *struct {
			Name string `path:"name"`
			Body dispatch.QueueChange
		}) (ops.Queue, error) {
			return e.SetQueue(in.Name, in.Body)
		})
}
