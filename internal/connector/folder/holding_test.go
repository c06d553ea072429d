package folder

import (
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
)

func TestALargeFileWaitsForRoomAndKeepsNoneWhileItsChannelIsHeld(t *testing.T) {
	const size = 2 * mostWhileHeld
	for name, start := range map[string]string{"a.txt": "", "a.hl7": string(ct.Sample(1).Bytes) + "NTE|"} {
		t.Run(name, func(t *testing.T) {
			withInbox(t, func(t *testing.T, b *inbox) {
				b.env.MaxMessageSize = 64 * setting.MB
				fetch := func() (leave func()) {
					leave, err := b.Budget.Fetch(t.Context(), "another source", size)
					ct.Must(t, err)
					return leave
				}
				leave := fetch()
				b.write(name, start+strings.Repeat("x", size))
				b.write("b.txt", "newer")
				b.start()
				b.polls(5)
				wantFiles(t, b.dir, name, "b.txt")

				b.SetGate(connector.Held)
				leave()
				b.polls(1)
				fetch()() // which would never return if the source kept its room

				b.SetGate(connector.Open)
				b.polls(5)
				wantFiles(t, b.done, name, "b.txt")
				if got := b.Messages(); len(got) != 2 || len(got[0].Payload.Bytes) != len(start)+size {
					t.Errorf("%d messages are stored, want the large one and then the newer", len(got))
				}
			})
		})
	}
}
