package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sluice-engine/sluice/bench/internal/traffic"
)

// rehearsedAll is the last line of a rehearsal in which each message differs.
var rehearsedAll = regexp.MustCompile(`Rehearsed ([\d,]+) messages since .*: ([\d,]+) differences`)

// rehearseRow rehearses a transform that changes a field of every message, alone and beside live traffic.
func (b *bench) rehearseRow(ctx context.Context) ([]line, error) {
	sluice := &contender{name: "sluice", plan: traffic.Plan{Protocol: traffic.MLLP, Form: traffic.HL7, Senders: 16, Order: traffic.ByPatient}, launch: b.sluice(mllpConfig)}
	if err := b.contest(ctx, sluice); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(sluice.dir, "changed.yaml"), fmt.Appendf(nil, transformConfig, sluice.circuit.Receiver()), 0o600); err != nil {
		return nil, err
	}
	until := time.Now().Format(time.RFC3339Nano)
	rehearsal := &side{name: "rehearsal", turn: func(ctx context.Context) (float64, error) {
		began := time.Now()
		out, err := command(ctx, sluice.dir, b.binary, "rehearse", "changed.yaml", "--until", until).Output() // Differences make it fail.
		counts := rehearsedAll.FindStringSubmatch(string(out))
		if counts == nil || counts[1] != counts[2] {
			return 0, fmt.Errorf("it did not find that every message differs: %w", err)
		}
		messages, err := strconv.ParseFloat(strings.ReplaceAll(counts[1], ",", ""), 64)
		return messages / time.Since(began).Seconds(), err
	}}
	alone := &side{name: "live alone", turn: func(ctx context.Context) (float64, error) {
		rate, _, err := sluice.turn(ctx, sluice.rates.median(), b.duration)
		return rate, err
	}}
	beside := &side{name: "live beside", turn: func(ctx context.Context) (float64, error) {
		var rehearsing sync.WaitGroup
		meanwhile, stop := context.WithCancel(ctx)
		defer rehearsing.Wait()
		defer stop()
		rehearsing.Go(func() {
			for meanwhile.Err() == nil {
				_, _ = rehearsal.turn(meanwhile) // The last is cut short, and the rehearsal's own turns check it.
			}
		})
		return alone.turn(ctx)
	}}
	if err := b.alternate(ctx, perSecond, rehearsal, alone, beside); err != nil {
		return nil, err
	}
	return []line{
		compare("`rehearse` of a transform that changes every message", perSecond, rehearsal.figures.median(), "wanted", 5000, atLeast(1)),
		compare("MLLP to MLLP during a rehearsal", perSecond, beside.figures.median(), "alone", alone.figures.median(), atLeast(0.5)),
	}, nil
}
