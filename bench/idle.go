package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func (b *bench) idleRow(ctx context.Context) ([]line, error) {
	dir, err := b.folder("idle")
	if err != nil {
		return nil, err
	}
	// Nothing is sent, so whatever reaches the receiver is a violation.
	circuit, err := b.openCircuit("sluice", manySenders)
	if err != nil {
		return nil, err
	}
	channels := max(b.scaled(500), len(idleMix))
	config, err := idleConfig(dir, channels, circuit.Receiver())
	if err != nil {
		return nil, err
	}
	e, err := b.startEngine(ctx, dir, config)
	if err != nil {
		return nil, err
	}
	if len(e.sources) != channels {
		return nil, fmt.Errorf("%d of %d sources run", len(e.sources), channels)
	}

	if err := sleep(ctx, b.duration); err != nil { // for the work of starting to end
		return nil, err
	}
	share, err := e.processorShare(ctx, time.Duration(b.rounds)*b.duration)
	if err != nil {
		return nil, err
	}
	resident, err := e.peakResident()
	if err != nil {
		return nil, err
	}
	work := fmt.Sprintf("%d idle channels (http, mllp and file, 2:2:1)", channels)
	return []line{
		limit(work+": processor", percentOfACore, 100*share, 1),
		limit("The same: peak resident memory", inMegabytes, resident, 150),
	}, nil
}

// idleMix has the source and the destination of five channels. Each source has a
// port or a folder to itself.
var idleMix = []struct{ source, destination string }{
	{`http: {listen: "127.0.0.1:0"}`, `http: {url: "http://RECEIVER"}`},
	{`http: {listen: "127.0.0.1:0"}`, `http: {url: "http://RECEIVER"}, queue: DEFAULT`},
	{`mllp: {listen: "127.0.0.1:0"}`, `mllp: {address: "RECEIVER"}, queue: {mode: in_order, order_by: PID-3.1}`},
	{`mllp: {listen: "127.0.0.1:0"}`, `http: {url: "http://RECEIVER"}, transform: 'return {id: msg.get("PID-3.1")}'`},
	{`file: {dir: NAME}`, `mllp: {address: "RECEIVER"}`},
}

// idleConfig also makes the folders that are polled.
func idleConfig(dir string, channels int, receiver string) (_ string, err error) {
	var config strings.Builder
	config.WriteString("channels:\n")
	for i := range channels {
		name, kind := fmt.Sprint("feed", i), idleMix[i%len(idleMix)]
		channel := "  NAME: {source: {" + kind.source + "}, destinations: {receiver: {" + kind.destination + "}}}\n"
		config.WriteString(strings.NewReplacer("NAME", name, "RECEIVER", receiver).Replace(channel))
		if strings.HasPrefix(kind.source, "file") {
			err = errors.Join(err, os.Mkdir(filepath.Join(dir, name), 0o700))
		}
	}
	return config.String(), err
}

// processorShare watches the process for a span. All of one core is 1.
func (p *process) processorShare(ctx context.Context, span time.Duration) (float64, error) {
	before, err := p.processorTime()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := sleep(ctx, span); err != nil {
		return 0, err
	}
	after, err := p.processorTime()
	return (after - before).Seconds() / time.Since(began).Seconds(), err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
