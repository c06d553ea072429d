package broker

import (
	"strconv"

	"github.com/sluice-engine/sluice/internal/connector"
)

// InSeconds returns the translation of an option that gives a duration as a number of seconds.
// The option may also be written as the duration itself.
func InSeconds(key string) func(connector.Translation, connector.Option) {
	return func(t connector.Translation, o connector.Option) {
		if _, err := strconv.Atoi(o.Value); err == nil {
			o.Value += "s"
		}
		t.Set(o, key, o.Value)
	}
}
