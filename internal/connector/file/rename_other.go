//go:build !linux

package file

import "errors"

func renameExclusive(_, _ string) error { return errors.ErrUnsupported }
