//go:build !linux

package broker

// Hurry does nothing, since only Linux can be asked to have TCP acknowledge at once.
func (*Socket) Hurry() {}
