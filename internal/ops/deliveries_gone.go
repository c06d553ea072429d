package ops

import (
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/config"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/store"
)

// errPayloadGone says that a delivery's payload has gone ahead of its record, so that something cannot be done.
func errPayloadGone(id message.ID, done string) error {
	return reject.NotFound.Errorf("the payload of delivery %d has been removed under payload_retention, so it cannot be %s", id, done)
}

// unsearchedNote returns the warning that a search for text passes over the messages whose
// payloads have gone, or "" if the filter is no such search or no channel of it lets payloads go first.
func unsearchedNote(cfg *config.Config, filter Filter) string {
	goFirst := func(l store.Lifetime) bool { return l.Shortest() != l.Message }
	f, _ := filter.forStore() // The caller has checked the filter.
	some := goFirst(cfg.Retention.Of(f.Channel))
	for _, c := range cfg.Channels {
		some = some || f.Channel == "" && goFirst(cfg.Retention.Of(c.Name))
	}
	if filter.Search == "" || !some {
		return ""
	}
	return "Messages whose payloads have been removed under payload_retention are not searched. Their indexed values still find them."
}
