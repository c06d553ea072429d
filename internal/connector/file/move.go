package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// move moves a sighted file into dir, under a name that no other file has. If
// the file has changed, it stays, and the error is errChanged.
func move(f *sighting, dir string) error {
	if err := os.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	target, err := reserve(dir, f.info.Name())
	if err != nil {
		return err
	}
	if err = f.verify(); err == nil {
		err = os.Rename(f.path, target)
	}
	if isCrossDevice(err) {
		err = copyAcross(f, target)
	} else if err == nil {
		return recall(f, target)
	}
	if err != nil {
		os.Remove(target)
	}
	return err
}

// reserve creates an empty file in dir for the move to replace. If name is
// taken, the time goes before its extension.
func reserve(dir, name string) (string, error) {
	ext := filepath.Ext(name)
	stamped := strings.TrimSuffix(name, ext) + time.Now().UTC().Format(".20060102T150405Z")
	for n := 1; ; n++ {
		path := filepath.Join(dir, name)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
		if err == nil {
			return path, file.Close()
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", err
		}
		name = fmt.Sprintf("%s-%d%s", stamped, n, ext)
	}
}

// recall brings a file back if it changed in the instant before it moved.
func recall(f *sighting, target string) error {
	info, err := os.Lstat(target)
	if err != nil || info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return nil
	}
	if err := renameNew(target, f.path); err != nil {
		return err
	}
	return errChanged
}

func isCrossDevice(err error) bool {
	const notSameDevice = syscall.Errno(17) // ERROR_NOT_SAME_DEVICE
	return errors.Is(err, syscall.EXDEV) || runtime.GOOS == "windows" && errors.Is(err, notSameDevice)
}

// copyAcross moves a file to another file system. The original goes only once
// the copy is on disk.
func copyAcross(f *sighting, target string) error {
	from, err := os.Open(f.path)
	if err != nil {
		return err
	}
	err = writeSynced(target, os.O_TRUNC, from)
	from.Close() // Windows removes no open file
	if err != nil {
		return err
	}
	if err := syncDir(filepath.Dir(target)); err != nil {
		return err
	}
	if err := f.verify(); err != nil {
		return err
	}
	return os.Remove(f.path)
}

// writeSynced writes a file, opened with the extra flags, through to the disk.
func writeSynced(path string, flags int, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|flags, fileMode)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// syncDir makes the names in a folder survive a power cut, where the system can.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil // a drop box, which may be written but not read
	} else if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}
