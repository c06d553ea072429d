package store

// ClockOf returns the key of the timer that holds the clock of a channel's stream script. No message
// that is [message.Routed.Timed] is accepted with an earlier time, and each moves the clock on to its
// own. So the times of such messages rise with their IDs, whatever the clocks of the nodes do.
// The key is part of the store's format.
func ClockOf(channel string) StateKey { return StateKey{Scope: "stream " + channel, Key: "clock"} }
