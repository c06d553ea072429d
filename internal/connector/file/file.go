// Package file takes messages from the files in a folder, and delivers messages
// as files. Neither side overwrites a file.
//
// The names of files come from senders or from messages, so they stay out of a
// problem's Cause.
package file

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
)

const name = "file"

// Files and folders that Sluice makes are closed to all but their owner and group.
const (
	fileMode = 0o640
	dirMode  = 0o750
)

// Type returns the connector.
func Type() connector.Type {
	return connector.Type{
		Name:        name,
		Source:      func() connector.SourceSettings { return new(SourceSettings) },
		Destination: func() connector.DestinationSettings { return new(DestinationSettings) },
	}
}

// absolute returns the one spelling of a folder's path.
func absolute(dir string) string {
	if abs, err := filepath.Abs(dir); err == nil {
		return abs
	}
	return filepath.Clean(dir)
}

func address(dir string) string {
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(absolute(dir)), "/")
}

// reason returns err without the paths that package os puts in it.
func reason(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

// folderProblem says why an action, such as "read", failed on dir.
func folderProblem(action, dir string, err error) message.Problem {
	if errors.Is(err, fs.ErrNotExist) {
		return message.Problemf("the folder %s does not exist; create it, or mount its share", dir)
	}
	return message.Problemf("cannot %s the folder %s: %v", action, dir, reason(err))
}
