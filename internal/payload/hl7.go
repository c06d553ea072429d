package payload

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sluice-engine/sluice/internal/hl7"
	"github.com/sluice-engine/sluice/internal/message"
)

// A Part is one message of a payload, or a stretch of it that is no message.
type Part struct {
	Payload message.Payload
	Err     error // why it is no message, or nil
}

// Split returns the messages in p. Only HL7 can hold more than one, or, in an
// empty batch, none. A lone message keeps its bytes exactly.
func Split(p message.Payload) []Part {
	if p.Format != message.HL7 {
		return []Part{{Payload: p}}
	}
	m, err := parseHL7(p)
	blank := len(bytes.TrimLeft(p.Bytes, beforeContent)) == 0
	if blank || err == nil && m.Single() && !bytes.ContainsAny(p.Bytes, mllpFraming) {
		return []Part{{p, err}}
	}
	var parts []Part
	for scanner := hl7.NewScanner(bytes.NewReader(p.Bytes), int64(len(p.Bytes))+1); scanner.Scan(); {
		record := scanner.Record()
		part := Part{Payload: p}
		part.Payload.Bytes = record.Bytes
		if record.Err != nil {
			part.Err = message.ProblemOf(record.Err)
		}
		parts = append(parts, part)
	}
	return parts
}

const mllpFraming = "\x0b\x1c"

// HL7Charset returns the character set to give [hl7.Parse] for p: the one that
// its source was configured with, or else a known one that its content type
// names, or else "".
func HL7Charset(p message.Payload) string {
	if name := statedCharset(p); p.Charset != "" || hl7.CheckCharset(name) == nil {
		return name
	}
	return ""
}

// encodeHL7 returns the bytes of text that takes the place of old.
func encodeHL7(old message.Payload, text string) ([]byte, error) {
	stated := HL7Charset(old)
	if stated == "" && !utf8.Valid(old.Bytes) {
		// A message that is Windows-1252 without saying so stays that, since its
		// receiver expects it. Reading it back shows whether MSH-18 allows this.
		data, _ := hl7.Encode(text, "windows-1252")
		if m, err := hl7.Parse(data, ""); err == nil && m.Text() == strings.TrimLeft(text, beforeContent) {
			return data, nil
		}
	}
	return hl7.Encode(text, stated)
}

type hl7Tree struct {
	*hl7.Message
}

func parseHL7(p message.Payload) (hl7Tree, error) {
	m, err := hl7.Parse(p.Bytes, HL7Charset(p))
	if err != nil {
		return hl7Tree{}, message.ProblemOf(err)
	}
	return hl7Tree{m}, nil
}

func (t hl7Tree) get(path Path) (string, error) { return t.Get(path.hl7), nil }

func (t hl7Tree) getAll(path Path) ([]string, error) { return t.GetAll(path.hl7), nil }

func (t hl7Tree) set(path Path, value string) error {
	if err := t.Set(path.hl7, value); err != nil {
		return message.ProblemOf(fmt.Errorf("cannot set %s: %w", path, err))
	}
	return nil
}

func (t hl7Tree) bytes() []byte { return t.Bytes() }
