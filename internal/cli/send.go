package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/sluice-engine/sluice/internal/api"
	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/setting"
)

func sendCommand() *cli.Command {
	return &cli.Command{
		Name: "send", Category: groupProject, Usage: "Give messages to a channel, or events to a stream", ArgsUsage: "TARGET [FILE...]",
		Description: examples("TARGET is a channel, a stream, or CHANNEL/STREAM where several have the name.\nWith no FILE and no --body, it reads standard input. An HL7 file gives one message\nfor each MSH. Each file is stored whole or not at all.",
			"sluice send admissions admission.hl7", `sluice send orders --body '{"id": 1}'`, "cat order.xml | sluice send orders",
			`sluice send Vitals --body "['B-12', 38.5]"`),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "body", Usage: "the message, as `TEXT`"},
			&cli.StringFlag{Name: "content-type", Usage: "the message's media `TYPE` (default: by its extension or content)"},
			durationFlag("timeout", "1m", "how long to wait under back pressure"),
		},
		Action: withEngine(1, many, send),
	}
}

// durationFlag reads durations as the configuration does. [duration] gives its value.
func durationFlag(name, value, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Value: value, Usage: usage + ", as a `DURATION`", Validator: func(s string) error {
		_, err := setting.ParseDuration(s)
		return err
	}}
}

func duration(c *cli.Command, flag string) time.Duration {
	d, _ := setting.ParseDuration(c.String(flag)) // the flag has checked it
	return d
}

func send(ctx context.Context, c *cli.Command, engine *api.Client) error {
	files := c.Args().Tail()
	if c.IsSet("body") && len(files) > 0 {
		return usagef(c, "give files or --body, not both")
	}
	if len(files) == 0 {
		files = []string{"-"}
	}
	for _, file := range files { // a slip in the last name must not leave half of them sent
		if info, err := os.Stat(file); file != "-" && err != nil {
			return fmt.Errorf("%w; nothing was sent", err)
		} else if file != "-" && info.IsDir() {
			return fmt.Errorf("%s is a folder; name its files, as in %s", file, filepath.Join(file, "*"))
		}
	}
	for i, file := range files {
		receipt, err := sendOne(ctx, c, engine, file)
		if err != nil && len(files) > 1 {
			return fmt.Errorf("%s: %w\nThe %s before it had been accepted, and the rest were not sent", file, err, phrase.Count(i, "file"))
		} else if err != nil {
			return err
		}
		err = show(c, receipt, func(p *printer) {
			for _, w := range receipt.Warnings {
				remark("Warning: %s", w)
			}
			from := ""
			if file != "-" {
				from = " from " + file
			}
			if receipt.Messages == 1 {
				p.line("Accepted message %d%s.", receipt.ID, from)
			} else {
				p.line("Accepted %s%s.", phrase.Count(receipt.Messages, "message"), from)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func sendOne(ctx context.Context, c *cli.Command, engine *api.Client, file string) (ops.Receipt, error) {
	submission, body := ops.Submission{ContentType: c.String("content-type")}, []byte(c.String("body"))
	if !c.IsSet("body") {
		var err error
		if body, err = readFile(ctx, file); err != nil {
			return ops.Receipt{}, err
		}
	}
	if file != "-" {
		submission.Filename = filepath.Base(file)
	}

	timeout := duration(c, "timeout")
	deadline := time.After(timeout)
	for first := true; ; first = false {
		receipt, err := engine.Send(ctx, c.Args().First(), submission, body)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || !refusal.Temporary {
			return receipt, err
		}
		if first {
			remark("Waiting up to %s: %v", setting.FormatDuration(timeout), err)
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-deadline:
			return receipt, fmt.Errorf("not accepted within %s: %w", setting.FormatDuration(timeout), err)
		case <-ctx.Done():
			return receipt, fmt.Errorf("interrupted before it was accepted: %w", err)
		}
	}
}

// readFile reads a file, or standard input for "-".
func readFile(ctx context.Context, name string) ([]byte, error) {
	if name != "-" {
		return os.ReadFile(name)
	}
	announceStdin()
	return interruptible(ctx, func() ([]byte, error) { return io.ReadAll(os.Stdin) })
}

func announceStdin() {
	if isTerminal(os.Stdin) {
		remark("Reading standard input; end it with Ctrl-D.")
	}
}

var errInterrupted = errors.New("interrupted")

// interruptible lets Ctrl-C end a wait for standard input.
func interruptible[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	type result struct {
		data T
		err  error
	}
	done := make(chan result, 1)
	go func() {
		data, err := read()
		done <- result{data, err}
	}()
	select {
	case r := <-done:
		return r.data, r.err
	case <-ctx.Done():
		return none, errInterrupted
	}
}
