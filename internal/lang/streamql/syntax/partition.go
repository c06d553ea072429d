package syntax

import "strings"

// A purge is what @purge says, in milliseconds. Both numbers are zero if it is switched off.
type purge struct{ idle, checkEvery int64 }

func (p *parser) purge(at Position) *purge {
	const fiveMinutes = 5 * 60 * 1000
	settings, enabled := purge{checkEvery: fiveMinutes}, true
	for _, o := range p.options() {
		switch o.Key {
		case "enable":
			if enabled = strings.EqualFold(o.Value, "true"); !enabled && !strings.EqualFold(o.Value, "false") {
				p.fail(o.ValuePos, "enable is 'true' or 'false'")
			}
		case "interval":
			settings.checkEvery = p.periodIn(o)
		case "idle.period":
			settings.idle = p.periodIn(o)
		default:
			p.fail(o.KeyPos, "@purge takes only enable, interval and idle.period")
		}
	}
	if !enabled {
		return &purge{}
	}
	if settings.idle == 0 {
		p.fail(at, "@purge needs to know when a key is idle; add idle.period='1 hour' or the like")
	}
	return &settings
}

func (p *parser) periodIn(o Option) int64 {
	ms, err := p.file.Period(o)
	if err != nil {
		p.fail(o.ValuePos, "%s must be a duration such as '10 min'", o.Spelling)
	}
	return ms
}

func (p *parser) partitionBlock(at Position, notes annotations) {
	if notes.onError != nil {
		p.fail(notes.onError.KeyPos, "@OnError belongs to a stream; move it before the CREATE of a stream")
	}
	partition := &Partition{Position: at}
	if notes.purge != nil {
		partition.Idle, partition.CheckEvery = notes.purge.idle, notes.purge.checkEvery
	}
	p.expect("WITH")
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		partition.Keys = append(partition.Keys, p.partitionKey())
	}
	p.closeList()
	p.expect("BEGIN")
	p.partition = partition
	for p.err == nil && !p.accept("end") {
		if !p.accept(";") {
			p.statement()
		}
	}
	p.partition = nil
	p.script.Partitions = append(p.script.Partitions, partition)
}

func (p *parser) partitionKey() (key PartitionKey) {
	mark := p.mark()
	key.Value = p.expression()
	for p.accept("as") {
		key.Ranges = append(key.Ranges, Range{key.Value, p.quoted("the name of the range").text})
		if key.Value = nil; !p.accept("or") {
			break
		}
		if key.Value = p.expression(); !p.peek(0).is("as") {
			p.expected("AS and the name of the range")
		}
	}
	p.expect("OF")
	key.Stream = p.streamName()
	key.Meaning = p.meaningSince(mark)
	return key
}
