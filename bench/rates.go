package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/bench/internal/peer"
	"github.com/sluice-engine/sluice/bench/internal/traffic"
)

// In these configurations, a key that is added at the end belongs to the destination.
const (
	fifoConfig = `
channels:
  orders:
    source:
      http: {listen: "127.0.0.1:0"}
    destinations:
      receiver:
        http: {url: "http://%s"}
`
	parallelConfig = fifoConfig + `        queue: DEFAULT
`
	mllpConfig = `
channels:
  wards:
    source:
      mllp: {listen: "127.0.0.1:0"}
    index: {patient: PID-3.1}
    destinations:
      receiver:
        mllp: {address: "%s"}
        queue: {mode: fifo, order_by: PID-3.1}
`
	transformConfig = mllpConfig + `        transform: |
          msg.set("MSH-5", "LAB")
          msg.set("PID-5.1", msg.get("PID-5.1").toUpperCase())
          msg.set("PV1-3.1", "Ward " + msg.get("PV1-3.1"))
`
)

// transformedHL7 is what the transform of transformConfig makes.
var transformedHL7 = traffic.HL7.Replace("|ENGINE|", "|LAB|", "|Sample^", "|SAMPLE^", "|East^", "|Ward East^")

var manySenders = traffic.Plan{Protocol: traffic.HTTP, Form: traffic.JSON, Senders: 64}

func (b *bench) httpRow(ctx context.Context) ([]line, error) {
	sluice := &contender{name: "sluice", plan: manySenders, launch: b.sluice(parallelConfig)}
	relay := &contender{name: "relay", plan: manySenders, launch: b.peer(peer.HTTPRelay)}
	jetStream := &contender{name: "jetstream", plan: manySenders, launch: b.peer(peer.JetStream)}
	if err := b.contest(ctx, sluice, relay, jetStream); err != nil {
		return nil, err
	}
	const work = "HTTP to HTTP, 64 senders, `DEFAULT`, SQLite"
	return []line{
		compareRates(work, sluice, "plain relay", relay, atLeast(0.75)),
		compareRates(work, sluice, "JetStream", jetStream, atLeast(4)),
		compare("The same, acknowledgement p99", inMilliseconds, sluice.p99s.median(), "plain relay", relay.p99s.median(), atMost(2)),
	}, nil
}

func (b *bench) fifoRow(ctx context.Context) ([]line, error) {
	plan := traffic.Plan{Protocol: traffic.HTTP, Form: traffic.JSON, Senders: 1, Order: traffic.AsSent}
	sluice := &contender{name: "sluice", plan: plan, launch: b.sluice(fifoConfig)}
	jetStream := &contender{name: "jetstream", plan: plan, launch: b.peer(peer.JetStreamFIFO)}
	if err := b.contest(ctx, sluice, jetStream); err != nil {
		return nil, err
	}
	return []line{compareRates("One sender, `fifo`", sluice, "JetStream", jetStream, atLeast(1.1))}, nil
}

func (b *bench) mllpRow(ctx context.Context) ([]line, error) {
	plan := traffic.Plan{Protocol: traffic.MLLP, Form: traffic.HL7, Senders: 16, Order: traffic.ByPatient}
	sluice := &contender{name: "sluice", plan: plan, launch: b.sluice(mllpConfig)}
	relay := &contender{name: "relay", plan: plan, launch: b.peer(peer.MLLPRelay)}
	plan.Transformed = transformedHL7
	scripted := &contender{name: "sluice-transform", plan: plan, launch: b.sluice(transformConfig)}
	if err := b.contest(ctx, sluice, relay, scripted); err != nil {
		return nil, err
	}
	return []line{
		compareRates("MLLP to MLLP, 16 connections, `order_by` patient, one indexed value", sluice, "plain relay", relay, atLeast(0.25)),
		compareRates("The same with a three-line transform", scripted, "with none", sluice, atLeast(0.7)),
	}, nil
}

// plainWorks are the two usual loads of channels that use no scripts.
var plainWorks = []struct {
	name, config string
	plan         traffic.Plan
}{
	{"HTTP to HTTP, 64 senders", parallelConfig, manySenders},
	{"MLLP to MLLP, 16 connections, `order_by` patient", mllpConfig, traffic.Plan{Protocol: traffic.MLLP, Form: traffic.HL7, Senders: 16, Order: traffic.ByPatient}},
}

// plainRow shows what channels that use no scripts have gained or lost since an earlier build.
func (b *bench) plainRow(ctx context.Context) (lines []line, err error) {
	previous, err := b.previousBinary()
	if err != nil {
		return nil, err
	}
	for _, work := range plainWorks {
		sluice := &contender{name: "sluice", plan: work.plan, launch: b.sluice(work.config)}
		earlier := &contender{name: "previous", plan: work.plan, launch: b.sluice(work.config, previous)}
		if err := b.contest(ctx, sluice, earlier); err != nil {
			return nil, err
		}
		lines = append(lines, compareRates(work.name, sluice, "previous", earlier, atLeast(1)))
	}
	return lines, nil
}

func (b *bench) postgresRow(ctx context.Context) ([]line, error) {
	pg, err := b.startPostgres(ctx, "sluice", "river")
	if err != nil {
		return nil, err
	}
	sluice := &contender{name: "sluice", plan: manySenders, launch: b.sluice(fmt.Sprintf("store: %q", pg.url("sluice")) + parallelConfig)}
	river := &contender{name: "river", plan: manySenders, launch: b.peer(peer.River, "DATABASE_URL="+pg.url("river"))}
	if err := b.contest(ctx, sluice, river); err != nil {
		return nil, err
	}
	return []line{compareRates("HTTP to HTTP, 64 senders, PostgreSQL "+pg.version, sluice, "River", river, atLeast(3.5))}, nil
}

// slowSyncRow has two baselines, since strace has a cost of its own.
func (b *bench) slowSyncRow(ctx context.Context) ([]line, error) {
	strace, err := findProgram("strace", "")
	if err != nil {
		return nil, err
	}
	const syncs, trace = "fsync,fdatasync", "trace"
	tracing := []string{strace, "--follow-forks", "--seccomp-bpf", "--trace=" + syncs, "--signal=none", "--output=" + trace}
	delaying := slices.Concat(tracing, []string{"--inject=" + syncs + ":delay_exit=2ms"})

	slow := &contender{name: "sluice-delayed", plan: manySenders, launch: b.sluice(parallelConfig, append(delaying, b.binary)...)}
	traced := &contender{name: "sluice-traced", plan: manySenders, launch: b.sluice(parallelConfig, append(tracing, b.binary)...)}
	free := &contender{name: "sluice", plan: manySenders, launch: b.sluice(parallelConfig)}
	if err := b.contest(ctx, slow, traced, free); err != nil {
		return nil, err
	}
	if !strings.Contains(readWord(slow.dir, trace), "(DELAYED)") {
		return nil, errors.New("strace delayed no sync")
	}
	const work = "64 senders, 2 ms added to each sync"
	return []line{
		compareRates(work, slow, "strace with no delay", traced, atLeast(0.5)),
		compareRates(work, slow, "no strace", free, atLeast(0.5)),
	}, nil
}

func compareRates(work string, ours *contender, against string, theirs *contender, t target) line {
	return compare(work, perSecond, ours.rates.median(), against, theirs.rates.median(), t)
}
