package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	streamConfig = "channels: {readings: {script: readings.sql, max_state: 4GB}}"
	// streamScript needs its query. Only the last event of a turn passes that, so the
	// figures are those of the script and its state, and not of a receiver.
	streamScript = `CREATE SOURCE Src WITH (type='http', listen='127.0.0.1:0') (k string, n int);
CREATE SINK Out WITH (type='log') (k string, mean double);
INSERT INTO Out %s;`
	statelessQuery = "SELECT k, n * 1.0 AS mean FROM Src HAVING mean < 0"
	windowQuery    = "SELECT k, avg(n) AS mean FROM Src WINDOW %s GROUP BY k HAVING mean < 0"

	eventsInBatch = 100
	streamSenders = 8
	eventsInTurn  = 1_000_000
)

// streamsRow times events from the first request until the script has taken the last.
func (b *bench) streamsRow(ctx context.Context) (lines []line, _ error) {
	million := b.scaled(1_000_000)
	for _, work := range []struct {
		window string
		keys   int
	}{
		{"SLIDING_TIME(1 sec)", 1000}, // Rows expire within a turn.
		{fmt.Sprintf("SLIDING_LENGTH(%d)", million), million},
	} {
		stateless, err := b.streamSide(ctx, "stateless", statelessQuery, work.keys)
		if err != nil {
			return nil, err
		}
		window, err := b.streamSide(ctx, "window", fmt.Sprintf(windowQuery, work.window), work.keys)
		if err != nil {
			return nil, err
		}
		if err := b.alternate(ctx, perSecond, stateless, window); err != nil {
			return nil, err
		}
		title := fmt.Sprintf("Events in batches of %d, averaged over a window of %s keys", eventsInBatch, grouped(work.keys))
		lines = append(lines, compare(title, perSecond, window.figures.median(), "a stateless script", stateless.figures.median(), atLeast(0.5)))
	}
	return lines, nil
}

// streamSide starts a script, and gives it a turn that is not counted, which fills its window.
func (b *bench) streamSide(ctx context.Context, name, query string, keys int) (*side, error) {
	dir, err := b.folder(name)
	if err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "readings.sql"), fmt.Appendf(nil, streamScript, query), 0o600); err != nil {
		return nil, err
	}
	e, err := b.startEngine(ctx, dir, streamConfig)
	if err != nil {
		return nil, err
	}
	feed := &eventFeed{engine: e, keys: keys, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: streamSenders}}}
	batches := max(b.scaled(eventsInTurn)/eventsInBatch, 1)
	s := &side{name: name, turn: func(ctx context.Context) (float64, error) { return feed.turn(ctx, batches) }}
	_, err = s.turn(ctx)
	return s, err
}

// An eventFeed sends numbered events to one engine.
type eventFeed struct {
	engine *engine
	client *http.Client
	keys   int
	turns  int
}

// turn sends some batches and then the event that passes. It returns the events a second until that is delivered.
func (f *eventFeed) turn(ctx context.Context, batches int) (rate float64, _ error) {
	var (
		senders sync.WaitGroup
		next    atomic.Int64
		errs    [streamSenders]error
	)
	began := time.Now()
	for i := range errs {
		senders.Go(func() {
			for n := int(next.Add(1)); n <= batches && errs[i] == nil; n = int(next.Add(1)) {
				errs[i] = f.post(ctx, f.batch(f.turns*batches+n))
			}
		})
	}
	senders.Wait()
	f.turns++
	if err := errors.Join(append(errs[:], f.post(ctx, fmt.Appendf(nil, `{"k":"last %d","n":-1}`, f.turns)))...); err != nil {
		return 0, err
	}
	delivered := fmt.Appendf(nil, "last %d", f.turns)
	err := f.engine.await(ctx, func(context.Context) bool {
		printed, _ := os.ReadFile(f.engine.log)
		return bytes.Contains(printed, delivered)
	})
	return float64(batches*eventsInBatch) / time.Since(began).Seconds(), err
}

func (f *eventFeed) batch(number int) []byte {
	body := []byte{'['}
	for i := number * eventsInBatch; i < (number+1)*eventsInBatch; i++ {
		body = fmt.Appendf(body, `{"k":"k%d","n":%d},`, i%f.keys, i%100)
	}
	body[len(body)-1] = ']'
	return body
}

func (f *eventFeed) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+f.engine.sources[0], bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	answer, err := f.client.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusAccepted {
		return fmt.Errorf("the source answered %s: %s", answer.Status, text)
	}
	return err
}
