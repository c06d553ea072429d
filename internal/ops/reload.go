package ops

import "context"

// Reloaded is the result of a reload.
type Reloaded struct {
	File     string   `json:"file"`
	Channels int      `json:"channels"`
	Warnings []string `json:"warnings,omitempty"`
}

// Reload applies the configuration file again.
func (e *Engine) Reload(ctx context.Context) (Reloaded, error) {
	if err := e.need(Operator); err != nil {
		return Reloaded{}, err
	}
	if err := e.audit("reload", e.node.Config().File); err != nil {
		return Reloaded{}, err
	}
	if err := e.node.Reload(); err != nil {
		return Reloaded{}, refuse(Invalid, "%v\nNothing was changed.", err)
	}
	cfg := e.node.Config()
	r := Reloaded{File: cfg.File, Channels: len(cfg.Channels)}
	for _, w := range cfg.Warnings {
		r.Warnings = append(r.Warnings, w.String())
	}
	status, err := e.Status(ctx)
	for _, d := range status.Removed {
		r.Warnings = append(r.Warnings, removedNeed(d).String())
	}
	return r, err
}
