package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice-engine/sluice/bench/internal/traffic"
)

// An outsideSystem is a running server, with the bare library that a connector uses for it. A place
// is a queue, a topic or a folder there, whose name is a word in lower case.
type outsideSystem interface {
	// source and destination return the connector's key with its settings, as one line of YAML.
	source(place string) string
	destination(place string) string
	// open makes a place that keeps what is put there.
	open(ctx context.Context, place string) error
	// put sends batches in order, over one connection. It waits until the server has confirmed
	// each batch, and then calls sent.
	put(ctx context.Context, place string, batches [][][]byte, sent func() error) error
	// take reads n messages in order. It acknowledges or removes each once keep has returned.
	take(ctx context.Context, place string, n int, keep func(message []byte) error) error
}

// A libraryTrial compares a connector with its bare library, on one ordered line of 1 KiB messages.
//
// As a source, each side empties a place that was filled beforehand. The library appends each message
// to a file and syncs that before it acknowledges. Sluice stores them for a queue that is stopped, and
// may share a sync between messages. As a destination, each side sends a backlog and waits for the
// server to confirm each batch. The library then notes its progress in a file, and is measured both with and
// without a sync of that. Sluice lies between the two: it writes each outcome at once, and syncs within 100 ms.
// The time to connect is counted. What arrived is checked afterwards, outside the time.
type libraryTrial struct {
	connector, library string // their names, for the table
	system             outsideSystem
	messages           int   // in a turn, before -scale
	batchSizes         []int // those above 1 with which the destination is measured too
	// keepsNothing is set if a place is only a socket, so that put and take must run at the same time.
	keepsNothing bool
}

// againstLibrary returns the lines of a trial.
func (b *bench) againstLibrary(ctx context.Context, t libraryTrial) ([]line, error) {
	t.messages = b.scaled(t.messages)
	lines, err := t.asSource(ctx, b)
	for _, size := range append([]int{1}, t.batchSizes...) {
		if err != nil {
			break
		}
		var more []line
		more, err = t.asDestination(ctx, b, size)
		lines = append(lines, more...)
	}
	return lines, err
}

func (t libraryTrial) asSource(ctx context.Context, b *bench) ([]line, error) {
	sluice, sluiceErr := t.sluiceTaking(ctx, b)
	library, libraryErr := t.libraryTaking(ctx, b)
	if err := errors.Join(sluiceErr, libraryErr); err != nil {
		return nil, err
	}
	if err := b.alternate(ctx, perSecond, sluice, library); err != nil {
		return nil, err
	}
	return []line{t.compare("source", sluice, "syncing each message", library)}, nil
}

func (t libraryTrial) asDestination(ctx context.Context, b *bench, batchSize int) ([]line, error) {
	sluice, sluiceErr := t.sluiceSending(ctx, b, batchSize)
	syncing, syncingErr := t.librarySending(ctx, b, batchSize, "syncing", (*os.File).Sync)
	hasty, hastyErr := t.librarySending(ctx, b, batchSize, "hasty", func(*os.File) error { return nil })
	if err := errors.Join(sluiceErr, syncingErr, hastyErr); err != nil {
		return nil, err
	}
	if err := b.alternate(ctx, perSecond, sluice, syncing, hasty); err != nil {
		return nil, err
	}
	role := fmt.Sprintf("destination, %d at a time", batchSize)
	return []line{t.compare(role, sluice, "syncing its progress", syncing), t.compare(role, sluice, "with no sync", hasty)}, nil
}

func (t libraryTrial) compare(role string, sluice *side, how string, library *side) line {
	return compare(t.connector+" "+role, perSecond, sluice.figures.median(), t.library+", "+how, library.figures.median(), atLeast(0.5))
}

// A station is what one side of a trial has to itself.
type station struct {
	libraryTrial
	place, dir string
	circuit    *traffic.Circuit
}

func (t libraryTrial) station(ctx context.Context, b *bench, place string) (s station, err error) {
	s = station{libraryTrial: t, place: place}
	if s.dir, err = b.folder(place); err != nil {
		return s, err
	}
	if s.circuit, err = b.openCircuit(place, traffic.Plan{Protocol: traffic.HTTP, Form: traffic.JSON, Senders: 1, Order: traffic.AsSent}); err != nil {
		return s, err
	}
	return s, t.system.open(ctx, place)
}

// timeTaking fills the place with a turn's messages, and returns the rate at which take empties it.
func (s station) timeTaking(ctx context.Context, take func(context.Context) error) (float64, error) {
	filling, ctx := errgroup.WithContext(ctx)
	batches := slices.Collect(slices.Chunk(s.circuit.Messages(s.messages), 100))
	fill := func() error { return s.system.put(ctx, s.place, batches, func() error { return nil }) }
	if s.keepsNothing {
		filling.Go(fill)
	} else if err := fill(); err != nil {
		return 0, err
	}
	rate, err := s.rate(func() error { return take(ctx) })
	if err != nil {
		return 0, err
	}
	return rate, filling.Wait()
}

// timeSending returns the rate at which send fills the place, and then checks what is there.
func (s station) timeSending(ctx context.Context, send func(context.Context) error) (float64, error) {
	checking, checkCtx := errgroup.WithContext(ctx)
	check := func() error {
		return s.system.take(checkCtx, s.place, s.messages, func(message []byte) error {
			s.circuit.Arrived(message)
			return nil
		})
	}
	if s.keepsNothing {
		checking.Go(check)
	}
	rate, err := s.rate(func() error { return send(checkCtx) })
	if err != nil {
		return 0, err
	}
	if !s.keepsNothing {
		checking.Go(check)
	}
	return rate, checking.Wait()
}

func (s station) rate(work func() error) (float64, error) {
	began := time.Now()
	err := work()
	return float64(s.messages) / time.Since(began).Seconds(), err
}

// side returns a side whose turns have a deadline, and end with a check of all that has arrived.
func (s station) side(turn func(context.Context) (float64, error)) *side {
	return &side{name: s.place, turn: func(ctx context.Context) (float64, error) {
		ctx, cancel := context.WithTimeout(ctx, longestLoad)
		defer cancel()
		rate, err := turn(ctx)
		if err == nil {
			_, err = s.circuit.Await(ctx)
		}
		return rate, err
	}}
}

// journal opens the file in which a library's side keeps its messages or its progress.
func (s station) journal(b *bench) (*os.File, error) {
	f, err := os.Create(filepath.Join(s.dir, "journal"))
	if err == nil {
		b.atEndOfRow(f.Close)
	}
	return f, err
}

func (t libraryTrial) libraryTaking(ctx context.Context, b *bench) (*side, error) {
	s, err := t.station(ctx, b, "librarytakes")
	if err != nil {
		return nil, err
	}
	journal, err := s.journal(b)
	return s.side(func(ctx context.Context) (float64, error) {
		return s.timeTaking(ctx, func(ctx context.Context) error {
			return t.system.take(ctx, s.place, t.messages, func(message []byte) error {
				s.circuit.Arrived(message)
				_, err := journal.Write(message)
				return errors.Join(err, journal.Sync())
			})
		})
	}), err
}

func (t libraryTrial) librarySending(ctx context.Context, b *bench, batchSize int, name string, sync func(*os.File) error) (*side, error) {
	s, err := t.station(ctx, b, fmt.Sprint(name, batchSize))
	if err != nil {
		return nil, err
	}
	journal, err := s.journal(b)
	return s.side(func(ctx context.Context) (float64, error) {
		batches := slices.Collect(slices.Chunk(s.circuit.Messages(t.messages), batchSize))
		return s.timeSending(ctx, func(ctx context.Context) error {
			return t.system.put(ctx, s.place, batches, func() error {
				_, err := journal.WriteString("sent\n")
				return errors.Join(err, sync(journal))
			})
		})
	}), err
}

// trialConfig needs a source, a destination and a batch size.
const trialConfig = `
channels:
  trial:
    format: json
    source:
      %s
    destinations:
      out:
        %s
        batch_size: %d
`

const trialChannel, trialQueue = "channels/trial", "queues/trial%2Fout"

func (t libraryTrial) sluiceTaking(ctx context.Context, b *bench) (*side, error) {
	s, err := t.station(ctx, b, "sluicetakes")
	if err != nil {
		return nil, err
	}
	receiver := fmt.Sprintf(`http: {url: "http://%s"}`, s.circuit.Receiver())
	e, err := b.startEngine(ctx, s.dir, fmt.Sprintf(trialConfig, t.system.source(s.place), receiver, 1))
	return s.side(func(ctx context.Context) (float64, error) {
		if err := errors.Join(e.order(ctx, trialChannel, "stop"), e.order(ctx, trialQueue, "stop")); err != nil {
			return 0, err
		}
		rate, err := s.timeTaking(ctx, func(ctx context.Context) error { return e.startUntilBacklog(ctx, trialChannel, 0, t.messages) })
		if err != nil {
			return 0, err
		}
		return rate, e.startUntilBacklog(ctx, trialQueue, t.messages, 0)
	}), err
}

func (t libraryTrial) sluiceSending(ctx context.Context, b *bench, batchSize int) (*side, error) {
	s, err := t.station(ctx, b, fmt.Sprint("sluicesends", batchSize))
	if err != nil {
		return nil, err
	}
	e, err := b.startEngine(ctx, s.dir, fmt.Sprintf(trialConfig, `http: {listen: "127.0.0.1:0"}`, t.system.destination(s.place), batchSize))
	return s.side(func(ctx context.Context) (float64, error) {
		if err := e.order(ctx, trialQueue, "stop"); err != nil {
			return 0, err
		}
		if _, err := s.circuit.Send(ctx, e.sources, t.messages); err != nil {
			return 0, err
		}
		return s.timeSending(ctx, func(ctx context.Context) error { return e.startUntilBacklog(ctx, trialQueue, t.messages, 0) })
	}), err
}

// order starts or stops a channel or a queue. It uses the API, since a command takes long to start.
func (e *engine) order(ctx context.Context, what, verb string) error {
	return e.callAPI(ctx, http.MethodPost, what+"/"+verb, &struct{}{})
}

// startUntilBacklog starts a channel or a queue, and waits until the trial's backlog has gone from one size to another.
func (e *engine) startUntilBacklog(ctx context.Context, what string, from, to int) error {
	if err := e.order(ctx, what, "start"); err != nil {
		return err
	}
	type queue struct {
		Name    string
		Backlog int
	}
	for began := time.Now(); ; {
		var queues []queue
		if err := e.callAPI(ctx, http.MethodGet, "queues", &queues); err != nil {
			return err
		}
		i := slices.IndexFunc(queues, func(q queue) bool { return q.Name == "trial/out" })
		if i < 0 {
			return errors.New("the engine lacks the trial's queue")
		}
		left := float64(to-queues[i].Backlog) / float64(to-from)
		if left == 0 {
			return nil
		}
		// Each look takes time from the engine, so they are frequent only as the end comes near.
		time.Sleep(max(time.Duration(float64(time.Since(began))*min(left/2, 0.25)), 2*time.Millisecond))
	}
}

func (e *engine) callAPI(ctx context.Context, method, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, e.admin+"/api/v1/"+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+readWord(e.cmd.Dir, ".sluice/token"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(answer)
}

// listens reports whether a server has opened its port on loopback.
func listens(port int) bool {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	return err == nil && conn.Close() == nil
}
