package seal

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"
	"sync"
)

// A Hasher gives equal texts equal hashes, against which nobody can check a guess without its
// secret. It uses HMAC-SHA-256, and is safe for concurrent use.
type Hasher struct{ idle sync.Pool }

// A hashing is an HMAC with room for its input and its sum. Setting one up costs more than using it.
type hashing struct {
	hash.Hash
	room []byte
}

// NewHasher returns the hasher of a secret.
func NewHasher(secret []byte) *Hasher {
	return &Hasher{sync.Pool{New: func() any { return &hashing{Hash: hmac.New(sha256.New, secret)} }}}
}

// Sum returns the first 16 bytes of a text's hash.
func (h *Hasher) Sum(text string) string {
	mac := h.idle.Get().(*hashing)
	defer h.idle.Put(mac)
	mac.Reset()
	mac.room = append(mac.room[:0], text...)
	mac.Write(mac.room)
	mac.room = mac.Sum(mac.room[:0])
	return string(mac.room[:16])
}
