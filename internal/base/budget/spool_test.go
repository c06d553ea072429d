package budget

import (
	"bytes"
	"io"
	"testing"
)

func TestAnEncryptedSpoolIsUnreadableOnTheDisk(t *testing.T) {
	t.Parallel()
	part := []byte("PID|1||4711||DOE^JANE\r")
	for _, encrypt := range []bool{false, true} {
		s := (&Spools{Folder: t.TempDir(), Encrypt: encrypt}).open()
		defer s.close()
		s.add(part)
		s.add(part)
		onDisk, err := io.ReadAll(s.file)
		if err != nil || bytes.Contains(onDisk, []byte("DOE^JANE")) == encrypt {
			t.Errorf("with Encrypt %v, the file holds %q (%v)", encrypt, onDisk, err)
		}
		s.spools.Vacate()
		s.add(part)
		if whole, err := s.bytes(); err != nil || !bytes.Equal(whole, bytes.Repeat(part, 3)) {
			t.Errorf("with Encrypt %v, the message is %q (%v)", encrypt, whole, err)
		}
	}
}
