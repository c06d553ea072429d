package folder

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/base/setting"
)

func TestACSVFileIsStoredInChunksOfRows(t *testing.T) {
	withInbox(t, func(t *testing.T, b *inbox) {
		file, want := []string{"Census", "id;ward"}, []string{}
		for i := range chunkRecords + 1 {
			file, want = append(file, fmt.Sprint(i, ";4B")), append(want, fmt.Sprintf("id,ward\n%d,4B\n", i))
		}
		b.env.MaxMessageSize = setting.KB // which limits rows, not files
		b.write("a.csv", strings.Join(file, "\r\n"))
		errFull := errors.New("the disk is full")
		b.FailFrom(chunkRecords, errFull)
		if err := b.start().Wait(); !errors.Is(err, errFull) {
			t.Fatalf("Run returned %v", err)
		}
		b.wantStored(want[:chunkRecords]...)
		b.Fail(nil)
		b.start()
		b.polls(2)
		b.wantStored(want...)
	})
}

func TestACSVFileStaysForARowThatIsTooLarge(t *testing.T) {
	withInbox(t, func(_ *testing.T, b *inbox) {
		b.env.MaxMessageSize = setting.KB
		b.write("a.csv", "id,note\n1,short\n2,"+strings.Repeat("x", 10_000))
		b.start()
		b.polls(3)
		b.wantStored()
		b.wantNotice("max_message_size", "a.csv")
	})
}

func TestAScriptGetsItsCSVWhole(t *testing.T) {
	withInbox(t, func(_ *testing.T, b *inbox) {
		b.env.StreamScript = true
		b.write("a.csv", "1,a\n2,b\n")
		b.start()
		b.polls(3)
		b.wantStored("1,a\n2,b\n")
	})
}
