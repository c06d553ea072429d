package folder

import (
	"errors"
	"io/fs"
	"path"
)

// A claim says which bytes go where. Its file is a line of JSON, and then the bytes.
type claim struct {
	Key    fingerprint `json:"key"`
	Name   string      `json:"name"`
	Offset int64       `json:"offset"`
	Tail   fingerprint `json:"tail"` // of the bytes before the offset
	Length int         `json:"length"`

	data []byte
	turn uint64 // set once this writer has entered the claim
}

var errFileGone = errors.New("the file is not the one that was claimed")

// carryOut writes and syncs the bytes of the last claim. It reports false if another writer has closed the claim.
func (l *ledger) carryOut(c *claim, fresh bool) (landed bool, err error) {
	file, err := l.fileFor(c, fresh)
	if err != nil {
		return false, err
	}
	// This comes after the opening, so that a writer which was held up cannot write to a later file of that name.
	open, err := l.isClaimOpen()
	if open {
		if _, err = file.WriteAt(c.data, c.Offset); err == nil {
			err = file.Sync()
		}
	}
	if closing := file.Close(); err == nil {
		err = closing
	}
	if err == nil && c.Offset == 0 {
		err = l.fsys.SyncDir(l.folder)
	}
	return open, err
}

// fileFor opens the file in which a claim's bytes belong.
//
// Before any of them are written, the file gets a second name in the ledger: the witness. So all writers
// agree on the file, and can see what it held if a reader has since taken it away. That reader has the
// message if all the bytes are there. If not, it is too late to add them, unless the claim is only a moment old.
func (l *ledger) fileFor(c *claim, fresh bool) (EditableFile, error) {
	witness, target := l.path(witnessSuffix), path.Join(l.folder, c.Name)
	linked := l.fsys.Link(target, witness) == nil // The witness may exist, and not every volume has links.
	file, whole, err := c.openIn(l.fsys, witness)
	switch {
	case err == nil && (linked || fresh || whole):
		return file, nil
	case err == nil:
		file.Close()
	case !errors.Is(err, errFileGone):
		return nil, err
	}
	file, _, err = c.openIn(l.fsys, target)
	return file, err
}

// openIn opens a file that is as the claim found it, except for some of the claim's own bytes, and
// reports whether it has them all. Any other file, or none, gives errFileGone.
func (c *claim) openIn(fsys Tree, path string) (_ EditableFile, whole bool, err error) {
	var file EditableFile
	if err = checkKind(fsys, path, 0, errNotFile); err == nil {
		file, err = fsys.Edit(path, 0)
	}
	if _, isRefusal := errors.AsType[refusal](err); isRefusal || errors.Is(err, fs.ErrNotExist) {
		return nil, false, errFileGone
	} else if err != nil {
		return nil, false, err
	}
	if whole, err = c.compare(file); err != nil {
		file.Close()
		return nil, false, err
	}
	return file, whole, nil
}

func (c *claim) compare(file File) (whole bool, _ error) {
	tail, err := tailBefore(file, c.Offset)
	if err != nil {
		return false, err
	}
	if fingerprintOf(tail) != c.Tail {
		return false, errFileGone
	}
	written, err := readPart(file, c.Offset, int64(len(c.data)))
	whole = len(written) == len(c.data)
	for i, b := range written {
		if b != c.data[i] && b != 0 { // A power cut, or writes that land out of order, can leave zeros.
			return false, errFileGone
		}
		whole = whole && b == c.data[i]
	}
	return whole, err
}

// tailLength is how many bytes before a claim's offset identify its file.
const tailLength = 4 << 10

func tailBefore(file File, offset int64) ([]byte, error) {
	length := min(offset, tailLength)
	return readPart(file, offset-length, length)
}
