package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/store"
)

func (s *server) privacyRoutes() {
	handle(s, operation("POST /deliveries/erase", "erase", "Erase messages, and all that were made from them"),
		func(ctx context.Context, in *struct{ Body ops.Erasure }) (ops.Erased, error) {
			return services(ctx).Privacy.Erase(ctx, in.Body)
		})
	handle(s, operation("GET /keys", "keys", "Which keys the store needs"),
		func(ctx context.Context, _ *struct{}) (store.Encryption, error) {
			return services(ctx).Privacy.Encryption(ctx)
		})

	op := operation("POST /keys/rotate", "rotate-keys", "Encrypt all that is plain or under an old key")
	op.Responses = map[string]*huma.Response{"200": {
		Description: "One report of progress a line. The last has finished set. The rotation goes on if the client goes.",
		Content:     map[string]*huma.MediaType{jsonLines: {Schema: s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[ops.Rotation](), true, "")}},
	}}
	huma.Register(s.api, op, func(context.Context, *struct{}) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			report := func(p ops.Rotation) { writeLine(w, p) }
			if last, err := services(r.Context()).Privacy.RotateKeys(r.Context(), report); err != nil {
				writeError(w, httpError(err))
			} else {
				report(last)
			}
		}}, nil
	})
}

// A PrivacyClient makes the calls of [ops.Privacy].
type PrivacyClient struct{ *Client }

// Erase calls [ops.Privacy.Erase].
func (c PrivacyClient) Erase(ctx context.Context, e ops.Erasure) (ops.Erased, error) {
	return call[ops.Erased](ctx, c.Client, withJSON(post("/deliveries/erase"), e))
}

// Encryption calls [ops.Privacy.Encryption].
func (c PrivacyClient) Encryption(ctx context.Context) (store.Encryption, error) {
	return call[store.Encryption](ctx, c.Client, get("/keys", nil))
}

// RotateKeys calls [ops.Privacy.RotateKeys].
func (c PrivacyClient) RotateKeys(ctx context.Context, report func(ops.Rotation)) (last ops.Rotation, err error) {
	err = c.do(ctx, post("/keys/rotate"), func(body io.Reader) error {
		for lines := json.NewDecoder(body); ; report(last) {
			last = ops.Rotation{} // a report leaves out what is empty
			if err := lines.Decode(&last); err != nil {
				return fmt.Errorf("lost sight of the rotation (%w); it goes on whenever the engine runs, and sluice key rotate follows it again", err)
			}
			if last.Finished {
				return nil
			}
		}
	})
	return last, err
}
