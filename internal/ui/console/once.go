package console

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"
)

// A double click sends a form twice, and the browser shows only the second answer. That would
// say that the link is used, or that the token exists, while the session or the secret went with
// the first. So a form may have the template "once", which adds a random field. The same form with
// the same field is then served once, and its answer is given again.

const (
	onceField = "once"
	// answerLifetime is how long an answer is kept in memory, with the secret that it may hold.
	answerLifetime = 10 * time.Second
	// Beyond these limits a request is served as any other.
	largestForm = 16 << 10
	maxAnswers  = 1000
)

// keptAnswers holds the latest answers to forms that are to be served once.
type keptAnswers struct {
	mu      sync.Mutex
	answers map[[sha256.Size]byte]func() *keptAnswer
}

// A keptAnswer is an [http.ResponseWriter] that keeps what it is given.
type keptAnswer struct {
	bytes.Buffer
	header http.Header
	status int
}

func (a *keptAnswer) Header() http.Header    { return a.header }
func (a *keptAnswer) WriteHeader(status int) { a.status = status }

func servingOnce(next http.Handler) http.Handler {
	kept := &keptAnswers{answers: map[[sha256.Size]byte]func() *keptAnswer{}}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key, ok := onceKey(r)
		if !ok {
			next.ServeHTTP(w, r)
			return
		}
		answer := kept.serve(key, func() *keptAnswer {
			a := &keptAnswer{header: http.Header{}, status: http.StatusOK}
			// The browser hangs up on the first request when it sends the second.
			next.ServeHTTP(a, r.WithContext(context.WithoutCancel(r.Context())))
			return a
		})
		maps.Copy(w.Header(), answer.header.Clone())
		w.WriteHeader(answer.status)
		_, _ = w.Write(answer.Bytes()) // it fails only if the browser has gone
	})
}

// onceKey returns a hash of all of a request, if that is a form to be served once. It leaves the body unread.
func onceKey(r *http.Request) (key [sha256.Size]byte, ok bool) {
	if r.Method != http.MethodPost || r.ContentLength <= 0 || r.ContentLength > largestForm {
		return key, false
	}
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body)) // If the body broke off, it does so again.
	fields, _ := url.ParseQuery(string(body))
	return sha256.Sum256(fmt.Appendf(nil, "%q %q", r.URL.RequestURI(), body)), err == nil && fields.Get(onceField) != ""
}

// serve returns the answer that is kept under a key, and calls work only if there is none.
func (k *keptAnswers) serve(key [sha256.Size]byte, work func() *keptAnswer) *keptAnswer {
	k.mu.Lock()
	answer := k.answers[key]
	if answer == nil {
		if answer = work; len(k.answers) < maxAnswers {
			answer = sync.OnceValue(func() *keptAnswer {
				defer time.AfterFunc(answerLifetime, func() { k.forget(key) })
				return work()
			})
			k.answers[key] = answer
		}
	}
	k.mu.Unlock()
	return answer()
}

func (k *keptAnswers) forget(key [sha256.Size]byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.answers, key)
}
