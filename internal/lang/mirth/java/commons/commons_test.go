package commons_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/lang/mirth/java/commons"
)

func TestBase64(t *testing.T) {
	data := bytes.Repeat([]byte{0xff}, 58)
	encoded := commons.ChunkedBase64(data)
	if want := strings.Repeat("/", 76) + "\r\n/w==\r\n"; encoded != want || !bytes.Equal(commons.DecodeBase64(encoded), data) {
		t.Errorf("got %q", encoded)
	}
	if got := commons.DecodeBase64("YW Jj_-8*"); string(got) != "abc\xff\xef" {
		t.Errorf("got %q", got)
	}
}
