// Package folder holds the rules for taking messages from the files in a folder, and for delivering
// messages as files. A [Source], a [Destination] and a [Resource] keep those rules on any [Volume], so the
// connectors file, sftp, ftp and s3 only supply their settings and a volume. Nothing overwrites a file
// unless it is told to.
//
// The names of files come from senders or from messages, so they stay out of a
// problem's Cause.
package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/sluice-engine/sluice/internal/message"
)

// reason returns err without the paths that package os puts in it.
func reason(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return reason(e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return reason(e.Err)
	}
	return err
}

// A refusal is an error that another attempt would only meet again.
type refusal struct{ message.Problem }

// Refusef returns an error that fails a delivery or a call for good.
func Refusef(format string, args ...any) error { return refusal{message.Problemf(format, args...)} }

// folderProblem says why an action, such as "read", failed on dir.
func folderProblem(action, dir string, err error) message.Problem {
	switch {
	case isUnreachable(err):
		return message.ProblemOf(err)
	case errors.Is(err, fs.ErrNotExist):
		return message.Problemf("the folder %s does not exist; create it, or mount its share", dir)
	}
	return message.ProblemOf(fmt.Errorf("cannot %s the folder %s: %w", action, dir, reason(err)))
}
