package peer

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
)

// A handler returns nil once it has delivered a message, or stored it durably.
type handler func(ctx context.Context, message []byte) error

// bridge gives the body of each request to h, and then answers 202.
func (h handler) bridge(l net.Listener) error {
	return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		message, err := io.ReadAll(r.Body)
		if err == nil {
			err = h(r.Context(), message)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.WriteHeader(http.StatusAccepted)
	}))
}

// poster returns the handler that posts to a HOST:PORT. It keeps more connections
// than any peer uses at once, so that none pays for dialling.
func poster(receiver string) handler {
	client, url := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}, "http://"+receiver
	return func(ctx context.Context, message []byte) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(message))
		if err != nil {
			return err
		}
		request.Header.Set("Content-Type", "application/json")
		answer, err := client.Do(request)
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		if answer.StatusCode != http.StatusOK {
			return fmt.Errorf("the receiver answered %s", answer.Status)
		}
		return nil
	}
}
