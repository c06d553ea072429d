package s3

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"
)

// sign gives a request Amazon's Signature Version 4, which covers its body and all its headers so far.
// Its path and query must be escaped as [escapePath] does, and its query sorted.
//
// The signer of minio-go is not used, because its imports probe the processor and compile patterns
// at the start of every process, whether or not that uses S3.
func (s *Server) sign(req *http.Request, body []byte, now time.Time) {
	const algorithm = "AWS4-HMAC-SHA256"
	stamp, bodyHash := now.UTC().Format("20060102T150405Z"), hash(body)
	req.Header.Set("X-Amz-Date", stamp)
	req.Header.Set("X-Amz-Content-Sha256", bodyHash)
	if s.SessionToken != "" {
		req.Header.Set("X-Amz-Security-Token", string(s.SessionToken))
	}

	headers := map[string]string{"host": req.URL.Host}
	for header := range req.Header {
		headers[strings.ToLower(header)] = strings.Join(strings.Fields(req.Header.Get(header)), " ")
	}
	names := slices.Sorted(maps.Keys(headers))
	lines := []string{req.Method, req.URL.EscapedPath(), req.URL.RawQuery}
	for _, header := range names {
		lines = append(lines, header+":"+headers[header])
	}
	signed := strings.Join(names, ";")
	canonical := strings.Join(append(lines, "", signed, bodyHash), "\n")

	steps := []string{stamp[:len("20060102")], s.Region, "s3", "aws4_request"}
	scope := strings.Join(steps, "/")
	// Each step is signed with the result of the one before, and the last gives the signature.
	key := []byte("AWS4" + s.SecretKey)
	for _, step := range append(steps, strings.Join([]string{algorithm, stamp, scope, hash([]byte(canonical))}, "\n")) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(step))
		key = mac.Sum(nil)
	}
	req.Header.Set("Authorization", fmt.Sprintf("%s Credential=%s/%s, SignedHeaders=%s, Signature=%x", algorithm, string(s.AccessKey), scope, signed, key))
}

func hash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// escapePath percent-encodes all but letters, digits and -_.~/, as a signature requires.
func escapePath(path string) string {
	var b strings.Builder
	for _, c := range []byte(path) {
		if isAlphanumeric(rune(c)) || strings.IndexByte("-_.~/", c) >= 0 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}
