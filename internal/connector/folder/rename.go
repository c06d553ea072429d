package folder

import (
	"errors"
	"io/fs"
	"os"
)

// renameNew renames a file, unless the new name is taken: then the error is
// [fs.ErrExist]. No one way to do that works on every file system, so it takes
// the best that works here.
func renameNew(from, to string) (err error) {
	for _, rename := range []func(from, to string) error{renameExclusive, renameByLink, renameIfAbsent} {
		if err = rename(from, to); err == nil || errors.Is(err, fs.ErrExist) {
			break
		}
	}
	return err
}

// renameByLink makes a hard link and removes the old name, which works on NFS.
func renameByLink(from, to string) error {
	if err := os.Link(from, to); err != nil {
		return err
	}
	os.Remove(from) // the file has its new name either way
	return nil
}

// renameIfAbsent serves file systems that have no hard links. Its check and its rename are two
// steps, so it cannot keep out another process.
func renameIfAbsent(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(from, to)
}
