package e2e

import (
	"bufio"
	"os"
	"strings"
	"sync"
	"testing"
)

// A transcript is text that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *transcript) Write(b []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(b)
}

func (l *transcript) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// An output is a pipe that a process prints to. To read it is to send a bookmark
// down the pipe, so nothing that was printed earlier can still be on its way.
type output struct {
	t     testing.TB
	pipe  *os.File
	texts chan string // all that came before each bookmark
}

const bookmark = 0xFE // no UTF-8 has it

func newOutput(t testing.TB) output {
	r, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { check(t, w.Close()) })
	o := output{t, w, make(chan string)}
	go func() {
		defer r.Close()
		var text strings.Builder
		for from := bufio.NewReader(r); ; o.texts <- text.String() {
			printed, err := from.ReadBytes(bookmark)
			if err != nil {
				return
			}
			text.Write(printed[:len(printed)-1])
		}
	}()
	return o
}

func (o output) String() string {
	_, err := o.pipe.Write([]byte{bookmark})
	check(o.t, err)
	return <-o.texts
}
