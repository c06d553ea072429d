package http

import (
	"net/http"
	"strings"
)

// addTrace adds the headers that pass a trace on, except those that the request already has in any spelling.
func addTrace(header http.Header, trace map[string]string) {
	for name, value := range trace {
		stated := false
		for other := range header {
			stated = stated || strings.EqualFold(other, name)
		}
		if !stated {
			header[name] = []string{value}
		}
	}
}
