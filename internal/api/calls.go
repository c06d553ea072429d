package api

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/dispatch"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

// Status calls [ops.Engine.Status].
func (c *Client) Status(ctx context.Context) (ops.Status, error) {
	return call[ops.Status](ctx, c, get("/status", nil))
}

// Reload calls [ops.Engine.Reload].
func (c *Client) Reload(ctx context.Context) (ops.Reloaded, error) {
	return call[ops.Reloaded](ctx, c, post("/reload"))
}

// TestAlerts calls [ops.Engine.TestAlerts].
func (c *Client) TestAlerts(ctx context.Context) ([]ops.AlertTest, error) {
	return call[[]ops.AlertTest](ctx, c, post("/alerts/test"))
}

// Send calls [ops.Engine.Send]. The submission's bytes are body.
func (c *Client) Send(ctx context.Context, target string, s ops.Submission, body []byte) (ops.Receipt, error) {
	r := post("/channels/" + url.PathEscape(target) + "/messages")
	r.body, r.query, r.header = body, url.Values{}, http.Header{}
	setIf(r.query, "filename", s.Filename)
	setIf(r.header, "Content-Type", s.ContentType)
	setIf(r.header, "Idempotency-Key", s.Key)
	return call[ops.Receipt](ctx, c, r)
}

func setIf(values map[string][]string, key, value string) {
	if value != "" {
		values[key] = []string{value}
	}
}

// Channel stops or starts a channel, as verb says.
func (c *Client) Channel(ctx context.Context, name, verb string) (ops.Channel, error) {
	return call[ops.Channel](ctx, c, post("/channels/"+url.PathEscape(name)+"/"+verb))
}

// Explain calls [ops.Engine.Explain].
func (c *Client) Explain(ctx context.Context, to message.Address) (ops.Explanation, error) {
	return call[ops.Explanation](ctx, c, get("/channels/"+url.PathEscape(to.Channel)+"/destinations/"+url.PathEscape(to.Destination)+"/policy", nil))
}

// Overrides calls [ops.Engine.Overrides].
func (c *Client) Overrides(ctx context.Context) ([]ops.Override, error) {
	return call[[]ops.Override](ctx, c, get("/overrides", nil))
}

// SetOverrides calls [ops.Engine.SetOverrides].
func (c *Client) SetOverrides(ctx context.Context, rows []ops.OverrideRow, skipUnmatched bool) (ops.OverridesSet, error) {
	return call[ops.OverridesSet](ctx, c, withJSON(post("/overrides"), overrideRows{rows, skipUnmatched}))
}

// UnsetOverride calls [ops.Engine.UnsetOverride].
func (c *Client) UnsetOverride(ctx context.Context, refType, key string) error {
	_, err := call[[]ops.Override](ctx, c, request{method: http.MethodDelete, path: "/overrides", query: url.Values{"type": {refType}, "key": {key}}})
	return err
}

// Queues returns the queues.
func (c *Client) Queues(ctx context.Context) ([]ops.Queue, error) {
	return call[[]ops.Queue](ctx, c, get("/queues", nil))
}

// Queue stops, starts or resets a queue, as verb says.
func (c *Client) Queue(ctx context.Context, name, verb string) (ops.Queue, error) {
	return call[ops.Queue](ctx, c, post("/queues/"+url.PathEscape(name)+"/"+verb))
}

// SetQueue calls [ops.Engine.SetQueue].
func (c *Client) SetQueue(ctx context.Context, name string, change dispatch.QueueChange) (ops.Queue, error) {
	return call[ops.Queue](ctx, c, withJSON(request{method: http.MethodPatch, path: "/queues/" + url.PathEscape(name)}, change))
}

func queryValues(q ops.Query) url.Values {
	values := url.Values{"where": q.Where}
	states := make([]string, len(q.States))
	for i, s := range q.States {
		states[i] = string(s)
	}
	setIf(values, "state", strings.Join(states, ","))
	setIf(values, "channel", q.Channel)
	setIf(values, "destination", q.Destination)
	setIf(values, "queue", q.Queue)
	setIf(values, "search", q.Search)
	setIf(values, "cause", q.Cause)
	if !q.Since.IsZero() {
		values.Set("since", q.Since.Format(time.RFC3339Nano))
	}
	return values
}

// List calls [ops.Engine.List].
func (c *Client) List(ctx context.Context, q ops.Query, after message.ID, limit int) (ops.Listing, error) {
	values := queryValues(q)
	values.Set("after", fmt.Sprint(after))
	values.Set("limit", strconv.Itoa(limit))
	return call[ops.Listing](ctx, c, get("/deliveries", values))
}

// Errors calls [ops.Engine.Errors].
func (c *Client) Errors(ctx context.Context, q ops.Query) ([]ops.Cause, error) {
	return call[[]ops.Cause](ctx, c, get("/errors", queryValues(q)))
}

// Show calls [ops.Engine.Show].
func (c *Client) Show(ctx context.Context, id message.ID) (ops.Detail, error) {
	return call[ops.Detail](ctx, c, get(fmt.Sprintf("/deliveries/%d", id), nil))
}

// Payload returns the bytes of [ops.Engine.Payload].
func (c *Client) Payload(ctx context.Context, id message.ID, version int) (payload []byte, err error) {
	r := get(fmt.Sprintf("/deliveries/%d/payload", id), url.Values{"version": {strconv.Itoa(version)}})
	err = c.do(ctx, r, func(body io.Reader) (err error) {
		payload, err = io.ReadAll(body)
		return err
	})
	return payload, err
}

// Edit calls [ops.Engine.Edit].
func (c *Client) Edit(ctx context.Context, id message.ID, payload []byte, start bool) (ops.Delivery, error) {
	return call[ops.Delivery](ctx, c, request{
		method: http.MethodPut, path: fmt.Sprintf("/deliveries/%d/payload", id),
		query: url.Values{"start": {strconv.FormatBool(start)}}, body: payload,
	})
}

// Repair calls [ops.Engine.Repair]. If it is cut short, it returns the last report with the error.
func (c *Client) Repair(ctx context.Context, verb ops.Verb, repair ops.Repair, report func(ops.Progress)) (last ops.Progress, err error) {
	err = c.do(ctx, withJSON(post("/deliveries/"+string(verb)), repair), func(body io.Reader) error {
		for lines := json.NewDecoder(body); ; report(last) {
			if err := lines.Decode(&last); err != nil {
				return last.CutShort(verb, err)
			}
			if last.Finished {
				return nil
			}
		}
	})
	return last, err
}
