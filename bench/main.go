// Bench measures the real Sluice binary and its peers in turn on loopback, checks
// every message at the receiver, and prints a Markdown table.
//
// The exit status is 1 if a check at the receiver failed, and 2 if something else
// kept a row from finishing. A missed target is not a failure.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice-engine/sluice/bench/internal/peer"
	"github.com/sluice-engine/sluice/bench/internal/traffic"
)

// A row is one comparison, which gives some lines of the table.
type row struct {
	name    string
	measure func(*bench, context.Context) ([]line, error)
}

var rows = []row{
	{"http", (*bench).httpRow},
	{"fifo", (*bench).fifoRow},
	{"mllp", (*bench).mllpRow},
	{"encryption", (*bench).encryptionRow},
	{"plain", (*bench).plainRow},
	{"processing", (*bench).processingRow},
	{"streams", (*bench).streamsRow},
	{"mirth", (*bench).mirthRow},
	{"postgres", (*bench).postgresRow},
	{"distant", (*bench).distantRow},
	{"nodes", (*bench).nodesRow},
	{"pinned", (*bench).pinnedRow},
	{"files", (*bench).filesRow},
	{"ftp", (*bench).ftpRow},
	{"s3", (*bench).s3Row},
	{"tcp", (*bench).tcpRow},
	{"search", (*bench).searchRow},
	{"rehearse", (*bench).rehearseRow},
	{"sql", (*bench).sqlRow},
	{"amqp", (*bench).amqpRow},
	{"mqtt", (*bench).mqttRow},
	{"kafka", (*bench).kafkaRow},
	{"slow-sync", (*bench).slowSyncRow},
	{"idle", (*bench).idleRow},
	{"backlog", (*bench).backlogRow},
	{"stored", (*bench).storedRow},
}

type options struct {
	rows     []row
	rounds   int
	duration time.Duration
	scale    float64
	binary   string
	previous string
	keep     bool
}

func main() {
	becomePeerIfAsked()
	// Children are in groups of their own, so this process must outlive a signal to end them.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(exitStatus(err, os.Stderr))
}

// becomePeerIfAsked does not return if the arguments are "peer KIND RECEIVER".
func becomePeerIfAsked() {
	if len(os.Args) == 4 && os.Args[1] == "peer" {
		log.Fatal(peer.Run(context.Background(), peer.Kind(os.Args[2]), os.Args[3]))
	}
}

// exitStatus also says what went wrong.
func exitStatus(err error, stderr io.Writer) int {
	if err == nil || errors.Is(err, flag.ErrHelp) {
		return 0
	}
	fmt.Fprintln(stderr, "bench:", err)
	if _, violated := errors.AsType[traffic.Violation](err); violated {
		return 1
	}
	return 2
}

// run prints the table, even if only some of its rows could be measured.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) (err error) {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	b, err := newBench(o, stderr)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	if err := b.build(ctx); err != nil {
		return err
	}

	r := report{setting: describeMachine() + " " + o.String()}
	for _, row := range o.rows {
		b.log.Printf("row %s", row.name)
		lines, failure := row.measure(b, ctx)
		failure = errors.Join(failure, b.endRow())
		if r.add(row.name, lines, failure); failure != nil && !errors.Is(failure, errMissing) {
			err = errors.Join(err, fmt.Errorf("%s: %w", row.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
	}
	r.write(stdout)
	return err
}

func parseOptions(args []string, stderr io.Writer) (o options, _ error) {
	var names []string
	for _, r := range rows {
		names = append(names, r.name)
	}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	only := flags.String("only", strings.Join(names, ","), "the `rows` to measure")
	flags.IntVar(&o.rounds, "rounds", 5, "how many turns each contender gets, after one to warm up")
	flags.DurationVar(&o.duration, "duration", 2*time.Second, "about how long a turn lasts")
	flags.Float64Var(&o.scale, "scale", 1, "a factor for the sizes of the backlogs and files, and the number of idle channels")
	flags.StringVar(&o.binary, "binary", "", "the `path` of a sluice to measure (default: build the one in this repository)")
	flags.StringVar(&o.previous, "previous", "", "the `path` of an earlier sluice, for the rows that compare with one")
	flags.BoolVar(&o.keep, "keep", false, "keep the temporary folder, with its configurations, stores and logs")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 || o.rounds < 1 || o.duration <= 0 || o.scale <= 0 {
		return o, errors.New("give only flags, with -rounds, -duration and -scale above zero")
	}
	for name := range strings.SplitSeq(*only, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return o, fmt.Errorf("there is no row %q; choose from %s", name, strings.Join(names, ", "))
		}
		o.rows = append(o.rows, rows[i])
	}
	return o, nil
}

func (o options) String() string {
	return fmt.Sprintf("Run with `-rounds %d -duration %s -scale %g`. Figures are medians of the rounds, but `idle` and `backlog` run once.", o.rounds, o.duration, o.scale)
}

// scaled applies -scale to a size.
func (o options) scaled(n int) int { return max(int(float64(n)*o.scale), 1) }
