package payload

import (
	"io"
	"strings"

	"github.com/sluice-engine/sluice/internal/format/hl7"
	"github.com/sluice-engine/sluice/internal/format/spreadsheet"
	"github.com/sluice-engine/sluice/internal/message"
)

// Traits are one row of the table of formats. The rest of Sluice learns about a format
// from them, and names a format only in code that is particular to that one.
// A function that a format has no use for is nil.
type Traits struct {
	Format message.Format
	// Title is the format's name in a sentence.
	Title string
	// ContentType is given to a payload whose sender named none.
	ContentType string
	// ExamplePath shows in an error how a path is written. It is empty if the format has no paths.
	ExamplePath string
	// Sample is the payload of a simulated message.
	Sample string
	// AlwaysChecked means that a message that cannot be read goes to the error queue even
	// if its channel does not state the format.
	AlwaysChecked bool
	// HasJSON means that [Document.JSON] gives JSON, so that a script can use msg.json.
	HasJSON bool
	// FreeLayout means that no receiver may rely on where and how its lines end.
	FreeLayout bool

	// Indent lays text out for a person to read. It returns malformed text as it is.
	Indent func(text string) string
	// Canonical returns the same text for any two that differ only in ways that carry no meaning.
	Canonical func(text string) string

	// extensions mark a file as being of this format. The first is for the files that Sluice writes.
	extensions []string
	// hasMediaType reports whether a content type names this format.
	hasMediaType func(mediaType) bool
	// begins reports whether content with no label starts as this format does. Such content
	// must also parse to be taken for the format, unless beginningSuffices is set.
	begins            func(content []byte) bool
	beginningSuffices bool
	// resembles reports whether a script's new text is meant to be in this format although it does
	// not begin as the format does. If resembles is nil, any text that parses counts.
	resembles func(text string) bool

	// parse reads a payload so that paths can be followed in it.
	parse func(message.Payload) (tree, error)
	// restore makes a tree again from its findings. It is for a format whose tree is a [sharedTree].
	restore func(src source, findings []byte) tree
	// isPath reports whether text has the form of this format's paths, which parsePath reads.
	isPath    func(text string) bool
	parsePath func(text string) (Path, error)

	// split and newScanner do the work of [Split] and [NewScanner], for a format in which
	// one file or request may hold several messages.
	split      func(message.Payload, spreadsheet.Settings) Parts
	newScanner func(like message.Payload, content io.Reader, maxSize int64, csv spreadsheet.Settings) Scanner
}

// formats is the one table of formats. Where several rows would accept a content type or
// a path, the first wins. So CSV, which takes any plain words for a path, follows the
// other formats that have paths, and binary, which takes any content type, is last.
var formats []Traits

// The table is filled here because its functions refer to it, which Go does not allow
// in the initialiser of a variable.
func init() {
	formats = []Traits{{
		Format:            message.HL7,
		Title:             "HL7",
		ContentType:       hl7.ContentType,
		ExamplePath:       "PID-3.1",
		Sample:            "MSH|^~\\&|SLUICE||RECEIVER||20000101000000||ADT^A01|1|P|2.5.1\r",
		AlwaysChecked:     true,
		Canonical:         canonicalHL7,
		extensions:        []string{".hl7"},
		hasMediaType:      mediaType.isHL7,
		begins:            hl7Header.Match,
		beginningSuffices: true,
		resembles:         likeHL7.MatchString,
		parse:             func(p message.Payload) (tree, error) { return parseHL7(p) },
		isPath:            hl7Start.MatchString,
		parsePath:         parseHL7Path,
		split:             splitHL7,
		newScanner:        newHL7Scanner,
	}, {
		Format:       message.JSON,
		FreeLayout:   true,
		Title:        "JSON",
		ContentType:  "application/json",
		ExamplePath:  "$.order.id",
		Sample:       "{}",
		HasJSON:      true,
		Indent:       indentJSON,
		Canonical:    canonicalJSON,
		extensions:   []string{".json"},
		hasMediaType: func(m mediaType) bool { return m.syntax == "json" },
		begins:       beginsWithOneOf("{["),
		parse:        afterDecoding(parseJSON),
		restore:      restoreJSON,
		isPath:       func(text string) bool { return strings.HasPrefix(text, "$") },
		parsePath:    parseJSONPath,
	}, {
		Format:       message.XML,
		FreeLayout:   true,
		Title:        "XML",
		ContentType:  "application/xml",
		ExamplePath:  "/order/id",
		Sample:       "<message/>",
		Indent:       indentXML,
		extensions:   []string{".xml"},
		hasMediaType: func(m mediaType) bool { return m.syntax == "xml" },
		begins:       beginsWithOneOf("<"),
		parse:        afterDecoding(parseXML),
		restore:      restoreXML,
		isPath:       xpathStart.MatchString,
		parsePath:    parseXMLPath,
	}, {
		Format:        message.CSV,
		Title:         "CSV",
		ContentType:   "text/csv",
		ExamplePath:   "mrn",
		AlwaysChecked: true,
		HasJSON:       true,
		extensions:    []string{".csv", ".tsv"},
		hasMediaType:  func(m mediaType) bool { return m.syntax == "csv" || m.subtype == "tab-separated-values" },
		parse:         func(p message.Payload) (tree, error) { return parseCSV(p) },
		isPath:        isColumn,
		parsePath:     parseColumn,
		split:         splitCSV,
		newScanner:    newCSVScanner,
	}, {
		Format:       message.Text,
		Title:        "text",
		ContentType:  "text/plain",
		extensions:   []string{".txt"},
		hasMediaType: func(m mediaType) bool { return m.kind == "text" },
	}, {
		Format:       message.Binary,
		Title:        "binary",
		ContentType:  "application/octet-stream",
		hasMediaType: func(mediaType) bool { return true },
	}}
}

// TraitsOf returns a format's row of the table, which the caller must not change. A payload
// with no format counts as binary.
func TraitsOf(format message.Format) *Traits {
	for i := range formats {
		if formats[i].Format == format {
			return &formats[i]
		}
	}
	return &formats[len(formats)-1]
}

// Formats returns every format, in the order of the table.
func Formats() []message.Format {
	all := make([]message.Format, len(formats))
	for i := range formats {
		all[i] = formats[i].Format
	}
	return all
}

// HasPaths reports whether paths can name values within a payload of the format.
func (t *Traits) HasPaths() bool { return t.parse != nil }

// Extension returns the usual file extension of a format, with its dot.
func Extension(format message.Format) string {
	if extensions := TraitsOf(format).extensions; len(extensions) > 0 {
		return extensions[0]
	}
	return ".bin"
}

// firstFormat returns the first format whose traits match, or "" if none does.
func firstFormat(matches func(*Traits) bool) message.Format {
	for i := range formats {
		if matches(&formats[i]) {
			return formats[i].Format
		}
	}
	return ""
}

func formatName(format message.Format) string { return TraitsOf(format).Title }
