package seal

import (
	"crypto/hmac"
	"crypto/sha256"
)

// Sign returns a signature of a text, which only someone with the key can make or check. It is
// the key's ID followed by an HMAC-SHA-256. The key must be on the ring.
func (r *Ring) Sign(under KeyID, text string) []byte {
	mac := hmac.New(sha256.New, r.keys[under].derive(nil, "sluice signatures"))
	mac.Write([]byte(text))
	return mac.Sum(under[:])
}

// IsSigned reports whether a signature is that of the text, under a key on the ring.
func (r *Ring) IsSigned(text string, signature []byte) bool {
	return len(signature) >= len(KeyID{}) && r.Has(KeyID(signature)) && hmac.Equal(signature, r.Sign(KeyID(signature), text))
}
