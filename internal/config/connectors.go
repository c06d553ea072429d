package config

import (
	"cmp"
	"slices"

	"github.com/sluice-engine/sluice/internal/config/decode"
	"github.com/sluice-engine/sluice/internal/connector"
)

// These are the values of the variants tag, which marks each place in the file
// where the table of connectors supplies the keys.
const (
	sourceVariants      = "sources"
	destinationVariants = "destinations"
	resourceVariants    = "resources"
	alertVariants       = "alerts"
)

// variants returns the keys that the table of connectors adds to the shape of the file.
func (o Options) variants() map[string][]decode.Variant {
	var sources, destinations, resources, alerts []decode.Variant
	for _, c := range o.Connectors {
		if role := c.Source; role.New != nil {
			sources = append(sources, decode.NewVariant(c.Name, role.Doc, role.New))
		}
		if role := c.Destination; role.New != nil {
			destinations = append(destinations, decode.NewVariant(c.Name, role.Doc, role.New))
		}
		if role := c.Resource; role.New != nil {
			resources = append(resources, decode.NewVariant(c.Name, role.Doc, role.New))
		}
		if role := c.Alerts; role.New != nil {
			alerts = append(alerts, decode.NewVariant(role.Key, role.Doc, role.New))
		}
	}
	return map[string][]decode.Variant{sourceVariants: sources, destinationVariants: destinations, resourceVariants: resources, alertVariants: alerts}
}

// connector returns the named row of the table. It returns an empty row for a name
// that the table lacks, such as [TypeChannel].
func (o Options) connector(name string) connector.Type {
	return o.findConnector(func(c connector.Type) bool { return c.Name == name })
}

// unalias returns the name of the connector that a stream script means by a type.
func (o Options) unalias(kind string) string {
	return cmp.Or(o.findConnector(func(c connector.Type) bool { return slices.Contains(c.Aliases, kind) }).Name, kind)
}

// defaultSink returns the connector of a sink that states no type.
func (o Options) defaultSink() connector.Type {
	return o.findConnector(func(c connector.Type) bool { return c.Destination.DefaultSink })
}

func (o Options) findConnector(matches func(connector.Type) bool) connector.Type {
	if i := slices.IndexFunc(o.Connectors, matches); i >= 0 {
		return o.Connectors[i]
	}
	return connector.Type{}
}

// rawTypes returns the names of the connectors that carry one format, and whose payloads
// a stream script therefore does not map to or from JSON.
func (o Options) rawTypes() []string {
	var names []string
	for _, c := range o.Connectors {
		if c.Format != "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// readsFiles reports whether the source takes its messages from files.
func (s Source) readsFiles() bool {
	_, ok := s.Settings.(connector.FolderUser)
	return ok
}

// possibleReplies returns the kinds of reply that the destination may get. If its
// connector does not say, no kind is ruled out.
func (d Destination) possibleReplies() connector.ReplyKinds {
	if d.Type == TypeChannel || d.Type == TypeJavaScript {
		return connector.NoReplies
	}
	if r, ok := d.Settings.(connector.Replier); ok {
		return r.Replies()
	}
	return connector.HTTPReplies | connector.HL7Replies
}

// canAnswerSender reports whether the destination is known to get a reply, which
// reply_from could pass on to a sender.
func (d Destination) canAnswerSender() bool {
	r, ok := d.Settings.(connector.Replier)
	return ok && r.Replies() != connector.NoReplies || d.Type == TypeChannel || d.Type == TypeJavaScript
}
