//go:build !linux

package folder

import "errors"

func renameExclusive(_, _ string) error { return errors.ErrUnsupported }
