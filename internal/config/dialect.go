package config

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/config/decode"
	"github.com/sluice-engine/sluice/internal/connector"
	"github.com/sluice-engine/sluice/internal/lang/dialect"
	"github.com/sluice-engine/sluice/internal/lang/js"
	"github.com/sluice-engine/sluice/internal/lang/mirth"
	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/rules/schedule"
)

// A mirthBuilder gives a channel under dialect: mirth the scripts and the steps that package mirth
// arranges. The channel's destinations must have been built, without their scripts.
type mirthBuilder struct {
	preparer
	files map[string]*decode.Entry // the entries that name the channel's files, by the name of each file
}

// speaksDialect reports whether the channel's scripts are compiled by a [mirthBuilder].
func (c *channel) speaksDialect() bool { return c.entry.Get("dialect").Stated() }

// refuseMirthKeys is for a channel that has no dialect.
func (c *channel) refuseMirthKeys() {
	for _, e := range append(slices.Collect(c.entry.Get("destinations").All()), c.entry) {
		if block := e.Get("mirth"); block.Stated() && c.entry.Lacks("dialect") {
			block.Refuse("the keys under mirth need dialect: mirth on channel %s; add it, or remove them", c.Name)
		}
	}
}

func buildMirth(p preparer) {
	m := mirthBuilder{p, map[string]*decode.Entry{}}
	described := m.describe()
	if m.check(described); !m.channel.entry.Sound() {
		return
	}
	arranged := mirth.Arrange(described)
	m.channel.mirth = described
	for _, part := range arranged.Parts {
		m.applyPart(part)
	}
	src := m.channel.scripts
	p.buildWith(ownScripts{
		start:     compileArranged(m, js.CompileStart, arranged.Start, m.channel.entry, src),
		transform: compileArranged(m, js.CompileChannelTransform, arranged.Transform, m.channel.entry, src),
		starts:    arranged.Start != nil,
	})
	if arranged.Reply != nil {
		m.applyReply(arranged)
	} else {
		m.buildAnswering(m.channel)
	}
}

func (m mirthBuilder) describe() *mirth.Channel {
	c, e := m.channel, m.channel.entry
	described := &mirth.Channel{
		Key: c.Name, ChannelSettings: m.spec.Mirth, Uses: c.uses,
		Filter: m.script(m.spec.Filter, e.Get("filter")), Transform: m.script(m.spec.Transform, e.Get("transform")), Deploy: m.script(m.spec.OnStart, e.Get("on_start")),
	}
	if len(c.Sources) > 0 {
		described.SourceType, described.Folder = c.Sources[0].Type, c.sources[0].Get("dir").Text()
		described.AnswersHTTP = m.options.connector(described.SourceType).Source.TakesRequests
	}
	m.readAll(described.Texts(), e.Get("mirth"))
	for i, item := range slices.Collect(e.Get("mirth", "code_templates").All()) {
		template := &described.CodeTemplates[i].Text
		if item.Get("file").Stated() {
			m.read(template, item)
		} else {
			m.readFile(template, m.decoder.ResolvePath(item.Text()), item)
		}
	}
	uses := slices.Clone(c.uses)
	for _, d := range c.destinations {
		spec := m.spec.Destinations[d.Name]
		own := &mirth.Destination{
			Key: d.Name, DestinationSettings: spec.Mirth, Uses: d.Uses, After: d.After,
			HandsOver: d.Type == TypeChannel, HasReplies: d.possibleReplies() != connector.NoReplies,
			Filter: m.script(spec.Filter, d.entry.Get("filter")), Transform: m.script(spec.Transform, d.entry.Get("transform")),
			Script: m.script(spec.JavaScript, d.entry.Get("javascript")),
		}
		m.readAll(own.Texts(), d.entry.Get("mirth"))
		described.Destinations, uses = append(described.Destinations, own), append(uses, d.Uses...)
	}
	for _, r := range m.config.Resources {
		if r.Type == TypeChannel && slices.Contains(uses, r.Name) {
			target := m.builder.spec.Channels[r.HandTo].Mirth
			described.Targets = append(described.Targets, mirth.Target{Resource: r.Name, ID: cmp.Or(target.ID, r.HandTo), Name: cmp.Or(target.Name, r.HandTo)})
		}
	}
	return described
}

func (m mirthBuilder) script(spec setting.Script, e *decode.Entry) mirth.Text {
	text := mirth.Text{File: spec.File, Body: spec.Text}
	m.read(&text, e)
	return text
}

func (m mirthBuilder) readAll(texts map[string]*mirth.Text, block *decode.Entry) {
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		m.read(texts[key], block.Get(strings.Split(key, ".")...))
	}
}

// read gives a text its place, and its body if that is in a file.
func (m mirthBuilder) read(text *mirth.Text, e *decode.Entry) {
	switch file := e.Get("file"); {
	case !e.Stated() || !e.Sound():
	case file.Stated():
		m.readFile(text, string(text.File), file)
	case scriptFileName.MatchString(text.Body) && !strings.HasPrefix(text.Body, "msg."):
		e.RefuseValue("%s: to name a file, write {file: %s}", e.Key(), text.Body)
	default:
		text.Name, text.Line = e.Place().File, e.Line()
	}
}

func (m mirthBuilder) readFile(text *mirth.Text, path string, e *decode.Entry) {
	if src := (js.Source{}); m.readJavaScript(&src, path, e) {
		text.Name, text.Line, text.Body = src.Name, src.Line, strings.TrimPrefix(src.Text, "\uFEFF")
		m.files[src.Name] = e
	}
}

// compileArranged returns one of the dialect's scripts, or nil if there is none or it has a fault.
func compileArranged[T any](m mirthBuilder, compiler func(js.Source) (*T, error), script *dialect.Script, e *decode.Entry, src js.Source) *T {
	if script == nil {
		return nil
	}
	src.Name, src.Line, src.Dialect, src.Shared.Libraries = e.Place().File, e.Place().Line, script, nil
	compiled, err := compiler(src)
	if fault, ok := errors.AsType[*js.SyntaxError](err); ok {
		if named := cmp.Or(m.files[fault.File], e); named.Sound() { // Several scripts may share the fault.
			named.RefuseIn(decode.Position{File: fault.File, Line: fault.Line, Column: fault.Column}, "%s", fault.Reason)
		}
	} else if err != nil {
		e.Refuse("%v", err)
	}
	return compiled
}

func (m mirthBuilder) applyPart(part mirth.Part) {
	c, src, e := m.channel, m.channel.scripts, m.channel.entry
	owner := c.destination(part.Key)
	if part.IsStep {
		owner = c.destination(part.Of)
		m.addStep(part.Key, owner)
	}
	if owner != nil {
		spec := m.spec.Destinations[owner.Name]
		src.Timeout, src.Memory, e = cmp.Or(spec.ScriptTimeout, src.Timeout), cmp.Or(spec.ScriptMemory, src.Memory), owner.entry
		_, src.Uses = m.resources.resolve(e)
	}
	d := &c.Destinations[slices.IndexFunc(c.Destinations, func(d Destination) bool { return d.Name == part.Key })]
	d.Uses, d.After, d.EvenIfFailed, d.KeepsReply = part.Uses, part.After, part.EvenIfFailed && len(part.After) > 0, part.KeepsReply
	d.Transform = compileArranged(m, js.CompileTransform, part.Transform, e, src)
	d.Ack = compileArranged(m, js.CompileAck, part.Ack, e, src)
	d.Action = compileArranged(m, js.CompileAction, part.Action, e, src)
}

// addStep adds a destination that is a script, before its owner or else at the end.
func (m mirthBuilder) addStep(name string, owner *destination) {
	c := m.channel
	if taken := c.entry.Get("destinations", name); taken.Stated() {
		taken.Refuse("the dialect needs the name %s for a step of its own; rename this destination", name)
	}
	step, at := m.builtIn(name), len(c.Destinations)
	if step.IsStep = true; owner != nil {
		at = slices.IndexFunc(c.Destinations, func(d Destination) bool { return d.Name == owner.Name })
	}
	m.config.Queues[step.Queue] = schedule.Settings{Mode: schedule.FIFO, Priority: schedule.NormalPriority}
	c.Destinations = slices.Insert(c.Destinations, at, step.Destination)
}

func (m mirthBuilder) applyReply(arranged mirth.Arrangement) {
	c, src := m.channel, m.channel.scripts
	a := &c.Answering
	if a.After, a.Unless = arranged.ReplyAfter, arranged.Queueing; len(a.After) > 0 && !arranged.Reply.Plain {
		a.Uses = c.uses
	} else {
		src.Uses = nil
	}
	a.Script = compileArranged(m, js.CompileReply, arranged.Reply, c.entry, src)
	for i, s := range c.Sources {
		if settings, ok := s.Settings.(connector.Answerer); ok {
			settings.Answers().IsScripted = true
			c.Sources[i].Fingerprint += " scripted"
		}
	}
}

// check refuses keys that contradict the dialect or each other.
func (m mirthBuilder) check(c *mirth.Channel) {
	e, block := m.channel.entry, m.channel.entry.Get("mirth")
	for i, source := range m.channel.sources {
		if _, answers := m.channel.Sources[i].Settings.(connector.Answerer); !answers && c.Response != "" && c.Response != mirth.NoResponse {
			block.Get("response").Refuse("a %s source has no sender to answer; remove response", c.SourceType)
		}
		for _, key := range []string{"reply", "reply_after", "reply_from"} {
			if stated := source.Get(key); stated.Stated() && (c.Response != "" || key == "reply") {
				stated.Refuse("under dialect: mirth, the key mirth.response decides the answer and what it waits for; remove %s", key)
			}
		}
	}
	for _, key := range []string{"reader", "database_reader"} {
		if block.Get(key).Stated() && !m.options.connector(c.SourceType).Source.Ticks {
			block.Get(key).Refuse("%s runs when a timer fires; give the channel source: {timer: {every: 5s}}", key)
		}
	}
	m.checkKind(block.Get("global_map"), message.StateResource, nil)
	m.checkKind(block.Get("global_channel_map"), message.StateResource, nil)
	m.checkKind(block.Get("database_reader", "database"), message.DatabaseResource, e)
	if c.ClearOnStart && !slices.Contains(c.Uses, c.GlobalChannelMap) {
		block.Get("clear_on_start").Refuse("clear_on_start needs a global_channel_map that the channel's uses lists; add it, or remove this key")
	}
	for item := range block.Get("databases").All() {
		m.checkKind(item, message.DatabaseResource, nil)
	}
	for item := range block.Get("folders").All() {
		m.checkKind(item, message.FolderResource, nil)
	}
	checkValues(block)

	ids := map[int]string{}
	for i, d := range c.Destinations {
		entry, id := m.channel.destinations[i].entry, cmp.Or(d.ID, i+1)
		if other, taken := ids[id]; taken {
			entry.Refuse("destination %s has the id %d too; give each a mirth.id of its own", other, id)
		}
		ids[id] = d.Key
		m.checkDestination(d, entry)
	}
}

func (m mirthBuilder) checkDestination(d *mirth.Destination, e *decode.Entry) {
	block := e.Get("mirth")
	if stated := e.Get("ack_script"); stated.Stated() {
		stated.Refuse("under dialect: mirth, replies are judged by mirth.response_transformer; move the script there, and have it set responseStatus")
	}
	if stated := e.Get("even_if_failed"); stated.Stated() {
		stated.Refuse("under dialect: mirth, a chain goes on unless a filter or a transform has thrown; remove even_if_failed")
	}
	if stated := block.Get("response_transformer"); stated.Stated() && d.HandsOver {
		stated.Refuse("a hand-over gets no response; replace channel by mirth.route_to, which names a channel resource")
	}
	if d.Statement.Name == "" != (d.Database == "") && block.Sound() {
		block.Refuse("database and statement go together; give both, or neither")
	}
	m.checkKind(block.Get("database"), message.DatabaseResource, e)
	m.checkKind(block.Get("route_to"), message.ChannelResource, e)
	checkValues(block)
}

// checkKind refuses a reference to a resource of another kind, or to one that its user, unless that is nil, cannot reach.
func (m mirthBuilder) checkKind(ref *decode.Entry, kind message.ResourceKind, user *decode.Entry) {
	if !ref.Stated() || !refer(ref, "resource", m.root.Get("resources")) {
		return
	}
	types := map[message.ResourceKind]string{
		message.StateResource: TypeState, message.ChannelResource: TypeChannel, message.DatabaseResource: "sql", message.FolderResource: "file, sftp, ftp or s3",
	}
	if got := m.resources.kinds[ref.Text()]; got != "" && got != kind {
		ref.RefuseValue("resource %s is of another type; name one of type %s", ref.Text(), types[kind])
	} else if user != nil {
		if uses, _ := m.resources.resolve(user); !slices.Contains(uses, ref.Text()) {
			ref.RefuseValue("resource %s cannot be reached from here; add it to uses", ref.Text())
		}
	}
}

func checkValues(block *decode.Entry) {
	for e := range block.Get("values").All() {
		if message.IsBuiltIn(e.Key()) || !mirth.MayNameValue(e.Key()) {
			e.Refuse("%q cannot name a value; use letters from a to z, digits, _ and -, and no name that Sluice gives to metadata", e.Key())
		}
	}
}
