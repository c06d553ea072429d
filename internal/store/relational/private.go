package relational

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"

	"github.com/sluice-engine/sluice/internal/base/seal"
	"github.com/sluice-engine/sluice/internal/store"
)

// All that may hold patient data enters and leaves the database through this file. In an encrypted
// store, a private column holds a sealed value, and a key column holds a keyed hash. So SQL may test
// the first only for being empty, and the second only for equality. reseal.go lists the columns.

// A vault seals and opens the values of an encrypted store. The nil vault is that of a plain
// store, and leaves them as they are. A vault does not change.
type vault struct {
	keyring
	ring    *seal.Ring
	lookups *seal.Hasher
}

// seal returns a value as it is to be stored. An empty one stays empty.
func (v *vault) seal(value []byte) []byte {
	if v == nil || len(value) == 0 {
		return value
	}
	sealed := make([]byte, 0, len(v.marker)+seal.Overhead+len(value))
	return v.ring.Seal(append(sealed, v.marker...), v.keys[0], value)
}

func (v *vault) sealText(text string) string {
	if v == nil {
		return text
	}
	return string(v.seal([]byte(text)))
}

// open undoes seal, in the memory of stored.
func (v *vault) open(stored []byte) ([]byte, error) {
	if v == nil || len(stored) == 0 {
		return stored, nil
	}
	sealed, isSealed := bytes.CutPrefix(stored, v.marker)
	if !isSealed && v.hasPlain {
		return stored, nil
	}
	value, err := []byte(nil), seal.ErrChanged
	if isSealed {
		value, err = v.ring.Open(sealed)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (%w); run sluice verify", store.ErrDamaged, err)
	}
	return value, nil
}

// isCurrent reports whether a stored value is as seal would leave it.
func (v *vault) isCurrent(stored []byte) bool {
	sealed, isSealed := bytes.CutPrefix(stored, v.marker)
	return len(stored) == 0 || isSealed && seal.IsUnder(sealed, v.keys[0])
}

// keyBytes bounds the text in an index, since PostgreSQL refuses a long entry.
const keyBytes = 256

// indexKey returns text, or if that is long, its start and its hash.
func indexKey(text string) string {
	if len(text) < keyBytes {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return text[:keyBytes-len(sum)] + string(sum[:])
}

// key returns what a key column holds for a text.
func (v *vault) key(text string) string { return v.hide(indexKey(text)) }

// hide returns what an encrypted store has in place of a key column's value in a plain one.
func (v *vault) hide(plainKey string) string {
	if v == nil || plainKey == "" {
		return plainKey
	}
	return v.lookups.Sum(plainKey)
}

// keyForms returns all that a key column may hold for a text in the tables terms and history,
// which are hashed only by a rotation. Other tables are hashed when encryption begins.
func (v *vault) keyForms(text string) []string {
	if v != nil && v.hasPlain {
		return []string{v.key(text), indexKey(text)}
	}
	return []string{v.key(text)}
}

// wholeKey returns the two columns of a key that must be read back. The second holds the whole
// text, unless the first does.
func (v *vault) wholeKey(text string) (key, whole string) {
	if v == nil && len(text) < keyBytes {
		return text, ""
	}
	return v.key(text), v.sealText(text)
}

func (s statement) private(v string) statement     { return s.text(s.c.vault.sealText(v)) }
func (s statement) privateBlob(v []byte) statement { return s.blob(s.c.vault.seal(v)) }

// key binds private text that is looked up by equality, and is never read back.
func (s statement) key(v string) statement { return s.text(s.c.vault.key(v)) }

// wholeKey binds a key that must be read back. It takes two columns.
func (s statement) wholeKey(v string) statement {
	key, whole := s.c.vault.wholeKey(v)
	return s.text(key).text(whole)
}

func (r *row) private() string {
	if r.c.vault == nil {
		return r.text()
	}
	return string(r.privateBlob())
}

func (r *row) privateBlob() []byte {
	value, err := r.c.vault.open(r.blob())
	r.c.check(err)
	return value
}

// wholeKey reads the two columns that [statement.wholeKey] binds.
func (r *row) wholeKey() string {
	key, whole := r.text(), r.private()
	return cmp.Or(whole, key)
}
