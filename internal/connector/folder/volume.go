package folder

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/message"
)

// A Volume is where folders are: the local disk, or a server. It is safe for
// concurrent use.
type Volume interface {
	// Use calls work with the volume's files. If calls to the volume can be cut off, the end of ctx
	// cuts them off.
	Use(ctx context.Context, work func(FS) error) error
	// Disconnect lets go of what Use keeps from one call to the next.
	Disconnect()
	// Place returns the standard spelling of a folder, for people to read.
	Place(dir string) string
	// Address returns a folder's URL.
	Address(dir string) string
}

// An FS is the files of a [Volume]. It is also either a [Tree] or a [Bucket]. Slashes join its paths.
// An error names no file, except in an [*fs.PathError] or a problem's Detail.
type FS interface {
	// Within calls work with files that no path can lead out of dir, on a volume that can ensure it.
	Within(dir string, work func(FS) error) error
	// List returns the names of the regular files in dir.
	List(dir string) ([]string, error)
	// Locate says which folder dir really is, as far as the volume can tell.
	Locate(dir string) connector.Location
	Lstat(path string) (fs.FileInfo, error)
	Open(path string) (File, error)
	Remove(path string) error
}

// A Tree is a file system: its folders have to be made, and a file can be seen while it is written.
//
// Only Overwrite and Replace replace a file: elsewhere a name that is taken gives [fs.ErrExist]
// or [ErrUnexplained].
type Tree interface {
	FS
	// Edit opens a file to change parts of it. The flag is 0 or [os.O_CREATE].
	Edit(path string, flag int) (EditableFile, error)
	// Create writes a new file through to the disk. If it returns an error and made is true, part
	// of the file is left behind.
	Create(path string, content io.Reader) (made bool, err error)
	// Overwrite gives other content to a file that exists.
	Overwrite(path string, content io.Reader) error
	// Rename is for giving a file a name that readers may be watching for. They never find less
	// than the whole file under that name.
	Rename(from, to string) error
	// Replace is Rename for a name that may be taken.
	Replace(from, to string) error
	// Link gives a file a second name.
	Link(from, to string) error
	// Move is for freeing a name that a sender may be about to use again. For a moment, readers may
	// find an empty file under the new name.
	Move(from, to string) error
	Mkdir(dir string) error
	MkdirAll(dir string) error
	// SyncDir makes the names in dir survive a power cut, where the system can.
	SyncDir(dir string) error
}

// A File is open for reading.
type File interface {
	io.ReaderAt
	io.Closer
}

// An EditableFile is open for reading and writing.
type EditableFile interface {
	File
	io.WriterAt
	Stat() (fs.FileInfo, error)
	Sync() error
}

// An UnreachableError is the failure of a whole [Volume], as opposed to that of
// one file. The call that returns it may or may not have taken effect.
type UnreachableError struct {
	message.Problem
	// NoEffect is set if the call is known not to have taken effect.
	NoEffect bool
}

func (e *UnreachableError) Unwrap() error { return e.Problem }

func isUnreachable(err error) bool {
	_, ok := errors.AsType[*UnreachableError](err)
	return ok
}

// isUnanswered reports whether err leaves it unknown whether a call took effect.
func isUnanswered(err error) bool {
	e, ok := errors.AsType[*UnreachableError](err)
	return ok && !e.NoEffect
}

// ErrUnexplained is a server's refusal that gives no reason.
var ErrUnexplained = errors.New("the server reports a failure, such as a full disk or a file in use")

// Unexplained returns [ErrUnexplained] with the server's own words, which may name a file, and so are private.
func Unexplained(words string) error {
	return unexplained{message.ProblemOf(ErrUnexplained).With(words)}
}

type unexplained struct{ message.Problem }

func (e unexplained) Unwrap() []error { return []error{e.Problem, ErrUnexplained} }

// IsForbidden reports whether err says that the account may not do a thing, or that the volume cannot.
func IsForbidden(err error) bool {
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}

// readAhead is large because each read of a server's file is a round trip.
const readAhead = 1 << 20

var errShort = errors.New("it ends before its stated size")

// firstBytes reads size bytes from the start of a file. If there are fewer, the
// error is errShort, so that part of a file never passes for all of it.
func firstBytes(file io.ReaderAt, size int64) io.Reader {
	return bufio.NewReaderSize(exact{io.NewSectionReader(file, 0, size)}, int(min(size, readAhead)))
}

// fetchIfSmall returns a copy in memory of a file that one read can fetch, and otherwise the file itself.
// A source goes through a file several times, and each time would be a download.
func fetchIfSmall(file File, size int64) (io.ReaderAt, error) {
	if size > readAhead {
		return file, nil
	}
	data, err := readPart(file, 0, size)
	if err == nil && int64(len(data)) < size {
		err = errShort
	}
	return bytes.NewReader(data), err
}

// readFile returns a file's content, or its first limit bytes if there are more.
func readFile(fsys FS, path string, limit int64) ([]byte, error) {
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content bytes.Buffer
	content.Grow(32 << 10) // Each read is a round trip to a server, so the first is not a small one.
	_, err = content.ReadFrom(io.NewSectionReader(file, 0, limit))
	return content.Bytes(), err
}

// readPart returns length bytes from an offset in a file, or fewer if the file ends first.
func readPart(file File, offset, length int64) ([]byte, error) {
	if length == 0 {
		return nil, nil
	}
	part := make([]byte, length)
	n, err := file.ReadAt(part, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return part[:n], err
}

type exact struct{ section *io.SectionReader }

func (r exact) Read(p []byte) (int, error) {
	n, err := r.section.Read(p)
	if errors.Is(err, io.EOF) {
		if at, _ := r.section.Seek(0, io.SeekCurrent); at < r.section.Size() {
			return n, errShort
		}
	}
	return n, err
}
