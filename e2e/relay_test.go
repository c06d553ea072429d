package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// relayTo names the variable that makes the test binary a relay.
const relayTo = "E2E_RELAY_TO"

// relay passes each request on before it answers, and stores nothing.
func relay(address, to string) error {
	l, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	return http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		resp, err := client.Post(to, r.Header.Get("Content-Type"), bytes.NewReader(body))
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		resp.Body.Close()
		w.WriteHeader(http.StatusAccepted)
	}))
}

// BenchmarkHTTPAgainstPlainRelay reports Sluice's rate of deliveries over that
// of a plain relay: 64 senders, 1 KiB, queue DEFAULT, medians of alternate rounds.
func BenchmarkHTTPAgainstPlainRelay(b *testing.B) {
	const senders, each, rounds = 64, 400, 5
	var arrived atomic.Int64
	finished := make(chan struct{}, 1)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); arrived.Add(1)%(senders*each) == 0 {
			finished <- struct{}{}
		}
	}))
	defer sink.Close()

	p := newProject(b, `
channels:
	orders:
		source:
			http: {listen: "127.0.0.1:0"}
		destinations:
			sink:
				http: {url: %q}
				queue: DEFAULT`, sink.URL).volume()
	sluice, plain := p.start().source("orders"), freeAddress(b)
	p.env = append(p.env, relayTo+"="+sink.URL)
	p.spawn(must(b, os.Executable), plain).awaitOutput("ready")

	body := `{"text":"` + strings.Repeat("x", 1024-11) + `"}`
	rate := func(url string) float64 {
		began := time.Now()
		var sending sync.WaitGroup
		for range senders {
			sending.Go(func() {
				for range each {
					if a, err := request("POST", url, body, "Content-Type: application/json"); err != nil || a.status != http.StatusAccepted {
						b.Errorf("the answer was %d, %v", a.status, err)
						return
					}
				}
			})
		}
		if sending.Wait(); b.Failed() {
			b.FailNow()
		}
		<-finished
		return senders * each / time.Since(began).Seconds()
	}
	var ours, theirs []float64
	for b.Loop() {
		for range rounds {
			theirs, ours = append(theirs, rate("http://"+plain)), append(ours, rate(sluice))
		}
	}
	median := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
	b.ReportMetric(median(ours), "sluice/s")
	b.ReportMetric(median(theirs), "relay/s")
	b.ReportMetric(median(ours)/median(theirs), "ratio")
}
