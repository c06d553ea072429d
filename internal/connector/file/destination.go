package file

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
)

// maxWrites bounds the threads that a share which has stopped answering can hold.
const maxWrites = 64

var errTaken = errors.New("the name is taken")

type destination struct {
	settings *DestinationSettings
	dir      string
	writes   chan struct{} // one element for each write in progress
	naming   sync.Mutex    // makes even renameIfAbsent safe among our own writes
}

// NewDestination implements [connector.DestinationSettings].
func (s *DestinationSettings) NewDestination(connector.Env) (connector.Destination, error) {
	return &destination{settings: s, dir: string(s.Dir), writes: make(chan struct{}, maxWrites)}, nil
}

func (d *destination) Close() error { return nil }

// Send leaves the writing to a goroutine, because nothing interrupts a call to
// the file system. A write that is given up on goes no further than its
// temporary file, unless it had already begun to rename it.
func (d *destination) Send(ctx context.Context, req connector.Request) message.Report {
	name, err := d.settings.nameFor(req)
	if err != nil {
		return message.Report{Outcome: message.Refusal, Problem: message.ProblemOf(fmt.Errorf("name: %w", err))}
	}

	var renaming atomic.Bool
	done := make(chan error, 1)
	select {
	case d.writes <- struct{}{}:
		go func() {
			defer func() { <-d.writes }()
			done <- d.write(ctx, name, req.Payload.Bytes, &renaming)
		}()
	case <-ctx.Done():
	}
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}

	switch {
	case err == nil:
		return message.Report{Outcome: message.Success}
	case errors.Is(err, errTaken):
		problem := message.Problemf("the name is taken in %s by a file with other content; make name unique, such as with {{meta.id}}", d.dir)
		return message.Report{Outcome: message.Refusal, Problem: problem.With(name)}
	case ctx.Err() != nil:
		problem := message.Problemf("gave up on the folder %s: %v", d.dir, context.Cause(ctx))
		return message.Report{Outcome: message.SendError, Problem: problem, Unanswered: renaming.Load()}
	}
	return message.Report{Outcome: message.SendError, Problem: folderProblem("write to", d.dir, err)}
}

// write puts data on disk under name, whole or not at all.
func (d *destination) write(ctx context.Context, name string, data []byte, renaming *atomic.Bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	path, temp := filepath.Join(d.dir, name), filepath.Join(d.dir, ".sluice-"+rand.Text()+".tmp")
	defer os.Remove(temp)
	if err := writeSynced(temp, os.O_CREATE|os.O_EXCL, bytes.NewReader(data)); err != nil {
		return err
	}

	// In this order, either Send sees renaming or this sees that it gave up.
	renaming.Store(true)
	if err := ctx.Err(); err != nil {
		return err
	}
	d.naming.Lock()
	err := renameNew(temp, path)
	d.naming.Unlock()
	if errors.Is(err, fs.ErrExist) {
		err = compare(path, data) // it may be from an attempt whose outcome was lost
	}
	if err != nil {
		return err
	}
	return syncDir(d.dir)
}

// compare returns errTaken unless path is a file that holds data.
func compare(path string, data []byte) error {
	info, err := os.Lstat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() == int64(len(data)) {
		var existing []byte
		if existing, err = os.ReadFile(path); err == nil && bytes.Equal(existing, data) {
			return nil
		}
	}
	switch {
	case err == nil:
		return errTaken
	case errors.Is(err, fs.ErrNotExist):
		return errors.New("a file of the same name came and went")
	}
	return err
}
