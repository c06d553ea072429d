package http

import (
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/sluice-engine/sluice/internal/budget"
	"github.com/sluice-engine/sluice/internal/setting"
)

// readBody returns the whole body, decoded.
func (e *endpoint) readBody(r *http.Request, share *budget.Share) (body []byte, no *rejection) {
	limit := int64(e.env.MaxMessageSize)
	var err error
	switch encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ",")); {
	case r.ContentLength > limit:
		return nil, e.tooLarge()
	case encoding == "" || encoding == "identity":
		body, err = readAtMost(share.Meter(r.Body), r.ContentLength, limit+1)
	case encoding == "gzip" || encoding == "x-gzip":
		body, err = gunzip(r.Body, share, limit+1)
	default:
		no = reject(http.StatusUnsupportedMediaType, "this Content-Encoding is not supported; send gzip, or none")
		no.problem.Detail = excerpt(encoding)
		return nil, no
	}
	switch _, full := errors.AsType[*budget.FullError](err); {
	case int64(len(body)) > limit:
		return nil, e.tooLarge()
	case full:
		return nil, reject(http.StatusServiceUnavailable, "%v", err)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, reject(http.StatusRequestTimeout, "the end of the body did not come within %s, so nothing was stored; send it again",
			setting.FormatDuration(e.settings.pool.requestTime))
	case err != nil:
		no = reject(http.StatusBadRequest, "the body was cut short or is damaged, so nothing was stored; send it again")
		no.problem.Detail = err.Error()
		return nil, no
	}
	return body, nil
}

func gunzip(body io.Reader, share *budget.Share, limit int64) ([]byte, error) {
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return nil, err
	}
	return readAtMost(share.Meter(unzipped), -1, limit)
}

func (e *endpoint) tooLarge() *rejection {
	return reject(http.StatusRequestEntityTooLarge, "the body is larger than the channel's max_message_size of %s", e.env.MaxMessageSize)
}

// readAtMost reads a body until it ends or limit bytes have come. The length
// is what the peer declared, or -1.
func readAtMost(body io.Reader, length, limit int64) ([]byte, error) {
	// A declared length is believed only as far as that is cheap.
	if 0 <= length && length <= min(limit, budget.Small) {
		b := make([]byte, length)
		_, err := io.ReadFull(body, b)
		return b, err
	}
	return io.ReadAll(io.LimitReader(body, limit))
}
