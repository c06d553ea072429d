package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/bench/internal/traffic"
)

// fileConfig needs the keys of its destination.
const fileConfig = `
channels:
  batch:
    source:
      file: {dir: inbox, poll: 10ms, stable_for: off}
    destinations:
      receiver:
        %s
`

// A fileWork is one file of many messages, with where they go.
type fileWork struct {
	title    string
	messages int
	plan     traffic.Plan
	// destination is a format for the receiver's address. If it has no verb, it must write to the folder outbox.
	destination string
	// batchSize, if above 0, is given only to the build that is measured, since the earlier one takes none.
	batchSize int
}

var (
	hl7File   = traffic.Plan{Protocol: traffic.MLLP, Form: traffic.HL7}
	fileWorks = []fileWork{
		{"An HL7 file of %s messages, to MLLP in order", 10_000, traffic.Plan{Protocol: traffic.MLLP, Form: traffic.HL7, Order: traffic.AsSent}, `mllp: {address: "%s"}`, 0},
		{"A CSV of %s rows, to HTTP, `DEFAULT`", 100_000, traffic.Plan{Protocol: traffic.HTTP, Form: traffic.CSV}, "http: {url: \"http://%s\"}\n        queue: DEFAULT", 0},
		{"%s messages to a folder, in order", 1000, hl7File, "file: {dir: outbox}", 0},
		{"%s messages to a folder, `DEFAULT`", 4000, hl7File, "file: {dir: outbox}\n        queue: DEFAULT", 0},
		{"%s messages to a folder, in order, `batch_size: 32`", 1000, hl7File, "file: {dir: outbox}", 32},
		{"%s messages to a folder, `DEFAULT`, `batch_size: 32`", 4000, hl7File, "file: {dir: outbox}\n        queue: DEFAULT", 32},
	}
)

// filesRow times each file from when it appears until its last message has arrived.
func (b *bench) filesRow(ctx context.Context) (lines []line, _ error) {
	previous, err := b.previousBinary()
	if err != nil {
		return nil, err
	}
	for _, work := range fileWorks {
		work.messages = b.scaled(work.messages)
		sluice, err := b.fileSide(ctx, "sluice", b.binary, work)
		if err != nil {
			return nil, err
		}
		work.batchSize = 0
		earlier, err := b.fileSide(ctx, "previous", previous, work)
		if err != nil {
			return nil, err
		}
		if err := b.alternate(ctx, perSecond, sluice, earlier); err != nil {
			return nil, err
		}
		title := fmt.Sprintf(work.title, grouped(work.messages))
		lines = append(lines, compare(title, perSecond, sluice.figures.median(), "the earlier build", earlier.figures.median(), atLeast(2)))
	}
	return lines, nil
}

func (b *bench) fileSide(ctx context.Context, name, binary string, work fileWork) (*side, error) {
	dir, err := b.folder(name)
	if err != nil {
		return nil, err
	}
	circuit, err := b.openCircuit(name, work.plan)
	if err != nil {
		return nil, err
	}
	destination, await := fmt.Sprintf(work.destination, circuit.Receiver()), circuit.Await
	if !strings.Contains(work.destination, "%s") {
		destination = work.destination
		await = func(ctx context.Context) (time.Time, error) {
			return circuit.AwaitFiles(ctx, filepath.Join(dir, "outbox"))
		}
	}
	if work.batchSize > 0 {
		destination += fmt.Sprint("\n        batch_size: ", work.batchSize)
	}
	if _, err := b.startOnFolders(ctx, dir, destination, binary); err != nil {
		return nil, err
	}
	return &side{name: name, turn: func(ctx context.Context) (float64, error) {
		if err := dropFile(dir, work.plan.Form, circuit.File(work.messages)); err != nil {
			return 0, err
		}
		began := time.Now()
		last, err := await(ctx)
		return float64(work.messages) / last.Sub(began).Seconds(), err
	}}, nil
}

// startOnFolders starts an engine with [fileConfig].
func (b *bench) startOnFolders(ctx context.Context, dir, destination, binary string) (*engine, error) {
	for _, name := range []string{"inbox", "outbox"} {
		if err := os.Mkdir(filepath.Join(dir, name), 0o700); err != nil {
			return nil, err
		}
	}
	return b.startEngine(ctx, dir, fmt.Sprintf(fileConfig, destination), binary)
}

// dropFile makes a file appear whole in an engine's inbox.
func dropFile(dir string, form traffic.Form, content []byte) error {
	name := rand.Text() + ".hl7"
	if form == traffic.CSV {
		name = rand.Text() + ".csv"
	}
	if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, name), filepath.Join(dir, "inbox", name))
}
