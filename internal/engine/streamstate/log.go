package streamstate

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/sluice-engine/sluice/internal/lang/streamql"
	"github.com/sluice-engine/sluice/internal/store"
)

// segmentBytes is the size at which a segment ends and the next begins.
const segmentBytes = 512 << 10

// A log is the changes to one part of a script, in segments that are numbered from 0.
type log struct {
	Number   int64 `json:"number"` // no other log of the script ever has it
	Segments int64 `json:"segments"`
}

func (l log) key(channel string, segment int64) store.StateKey {
	return store.StateKey{Scope: scope(channel), Key: fmt.Sprintf("%d/%d", l.Number, segment)}
}

// A segment is some entries with distinct keys. Each is a key and a value, both after their
// lengths. An empty value deletes its key. As it is stored, a segment ends with a checksum.
type segment []byte

func (s segment) with(e streamql.Entry) segment {
	s = append(binary.AppendUvarint(s, uint64(len(e.Key))), e.Key...)
	return append(binary.AppendUvarint(s, uint64(len(e.Value))), e.Value...)
}

func (s segment) sealed() []byte { return binary.BigEndian.AppendUint32(s, crc32.ChecksumIEEE(s)) }

// openSegment undoes [segment.sealed]. It reports false if the checksum is missing or wrong.
func openSegment(stored []byte) (segment, bool) {
	end := len(stored) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(stored[:end]) != binary.BigEndian.Uint32(stored[end:]) {
		return nil, false
	}
	return stored[:end], true
}

// cut returns the first key or value of a segment, and what follows it.
func (s segment) cut() (field []byte, rest segment) {
	length, width := binary.Uvarint(s)
	end := width + int(length)
	return s[width:end:end], s[end:]
}

// walk calls visit with each entry that a part holds, until visit returns false. It reads the log
// from its end, so that the first change which it meets of a key is the one that counts.
func (j *Journal) walk(ctx context.Context, p *Part, visit func(streamql.Entry) bool) error {
	seen := make(map[string]struct{}, p.Rows)
	for number := p.Log.Segments - 1; number >= 0; number-- {
		stored, err := j.store.State(ctx, p.Log.key(j.channel, number))
		if err != nil {
			return err
		}
		s, whole := openSegment(stored.Value)
		if !whole {
			return &DamageError{Channel: j.channel, Part: p.Name}
		}
		for len(s) > 0 {
			e := streamql.Entry{Part: p.ID}
			e.Key, s = s.cut()
			e.Value, s = s.cut()
			if _, replaced := seen[string(e.Key)]; replaced {
				continue
			}
			if seen[string(e.Key)] = struct{}{}; len(e.Value) > 0 && !visit(e) {
				return nil
			}
		}
	}
	return nil
}

// A DamageError says that a script's stored state cannot be read.
type DamageError struct {
	Channel string
	Part    string // empty if the fault lies in no one part
}

func (e *DamageError) Error() string {
	if e.Part == "" {
		return fmt.Sprintf("the state of channel %s is damaged; restore a backup, or run: sluice state reset %[1]s --all", e.Channel)
	}
	return fmt.Sprintf("the state of %s in channel %s is damaged; restore a backup, or run: sluice state reset %[2]s '%[1]s'", e.Part, e.Channel)
}
