package file

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
)

// maxWrites bounds the threads that a share which has stopped answering can hold.
const maxWrites = 64

var errTaken = errors.New("the name is taken")

type destination struct {
	Outbox
	place  string        // the folder, as problems name it
	writes chan struct{} // one element for each write in progress
	naming sync.Mutex    // makes even a rename of two steps safe among our own writes
}

// Destination returns a destination that writes to a checked outbox.
func (b Outbox) Destination() connector.Destination {
	return &destination{Outbox: b, place: b.Volume.Place(b.Dir), writes: make(chan struct{}, maxWrites)}
}

func (d *destination) Close() error {
	d.Volume.Disconnect()
	return nil
}

// Send leaves the writing to a goroutine, because nothing interrupts a call to
// the file system. A write that is given up on goes no further than its
// temporary file, unless it had already begun to rename it.
func (d *destination) Send(ctx context.Context, req connector.Request) message.Report {
	name, err := d.nameFor(req)
	if err != nil {
		return message.Report{Outcome: message.Refusal, Problem: message.ProblemOf(fmt.Errorf("name: %w", err))}
	}

	var renaming atomic.Bool
	done := make(chan error, 1)
	select {
	case d.writes <- struct{}{}:
		go func() {
			defer func() { <-d.writes }()
			done <- d.Volume.Use(ctx, func(fsys FS) error { return d.write(ctx, fsys, name, req.Payload.Bytes, &renaming) })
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
		problem := message.Problemf("the name is taken in %s by a file with other content; make name unique, such as with {{meta.id}}", d.place)
		return message.Report{Outcome: message.Refusal, Problem: problem.With(name)}
	case ctx.Err() != nil:
		problem := message.Problemf("gave up on the folder %s: %v", d.place, context.Cause(ctx))
		return message.Report{Outcome: message.SendError, Problem: problem, Unanswered: renaming.Load()}
	}
	problem := folderProblem("write to", d.place, err)
	return message.Report{Outcome: message.SendError, Problem: problem, Unanswered: renaming.Load() && isUnreachable(err)}
}

// write puts data on disk under name, whole or not at all.
func (d *destination) write(ctx context.Context, fsys FS, name string, data []byte, renaming *atomic.Bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	target, temp := path.Join(d.Dir, name), path.Join(d.Dir, ".sluice-"+rand.Text()+".tmp")
	err := fsys.Create(temp, bytes.NewReader(data))
	if err == nil {
		// In this order, either Send sees renaming or this sees that it gave up.
		renaming.Store(true)
		err = d.rename(ctx, fsys, temp, target)
	}
	if err != nil {
		_ = fsys.Remove(temp) // a stray temporary file does no harm
	}
	if errors.Is(err, fs.ErrExist) {
		err = compare(fsys, target, data) // it may be from an attempt whose outcome was lost
	}
	if err != nil {
		return err
	}
	return fsys.SyncDir(d.Dir)
}

func (d *destination) rename(ctx context.Context, fsys FS, temp, target string) error {
	d.naming.Lock()
	defer d.naming.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	return fsys.Rename(temp, target)
}

// compare returns errTaken unless path is a file that holds data.
func compare(fsys FS, path string, data []byte) error {
	info, err := fsys.Lstat(path)
	if err == nil && info.Mode().IsRegular() && info.Size() == int64(len(data)) {
		var existing []byte
		if existing, err = readFile(fsys, path, info.Size()); err == nil && bytes.Equal(existing, data) {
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

func readFile(fsys FS, path string, size int64) ([]byte, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(firstBytes(file, size))
}
