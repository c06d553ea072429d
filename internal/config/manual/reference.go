package manual

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/sluice-engine/sluice/internal/config/decode"
	"github.com/sluice-engine/sluice/internal/phrase"
)

const preface = `# Configuration reference

<!-- Generated from the declarations that check the file: go test ./internal/config/manual -rewrite -->

Every key of ` + "`sluice.yaml`" + `. [configuration.md](configuration.md) has the rules that apply to all of them.
`

// Reference returns a Markdown page with a table for each set of keys in a
// shape. A set that is used in several places is described at the first.
func Reference(shape *decode.Shape) string {
	r := reference{titles: map[reflect.Type]string{}}
	r.text.WriteString(preface)
	r.section("Top level", "", shape)
	return r.text.String()
}

type reference struct {
	text   strings.Builder
	titles map[reflect.Type]string // of the sections
}

func (r *reference) section(title, prefix string, shape *decode.Shape) {
	fmt.Fprintf(&r.text, "\n## %s\n\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n", title)
	var following []func()
	for _, f := range shape.Fields {
		if inner, path := within(f, prefix+f.Key); len(inner.Fields) > 0 && r.titles[inner.Type] == "" {
			r.titles[inner.Type] = path
			following = append(following, func() { r.section(path, path+".", inner) })
		}
		byDefault := ""
		if f.Required {
			byDefault = "required"
		} else if f.Default != "" {
			byDefault = "`" + f.Default + "`"
		}
		fmt.Fprintf(&r.text, "| `%s` | %s | %s | %s |\n", f.Key, r.value(f), byDefault, markdown.Replace(f.Doc))
	}
	for _, write := range following {
		write()
	}
}

// within returns what a map or list holds, and the path to it.
func within(s *decode.Shape, path string) (*decode.Shape, string) {
	for ; s.Element != nil; s = s.Element {
		if s.Kind == decode.Map {
			path += ".NAME"
		}
	}
	return s, path
}

var (
	markdown    = strings.NewReplacer("|", `\|`, "*", `\*`, "<", `\<`, "~", `\~`)
	notInAnchor = regexp.MustCompile(`[^\w-]`)
)

func (r *reference) value(s *decode.Shape) string {
	forms := []string{string(s.Kind)}
	switch {
	case s.Kind == decode.Object && len(s.Fields) > 0:
		forms[0] = fmt.Sprintf("[keys](#%s)", notInAnchor.ReplaceAllString(strings.ToLower(r.titles[s.Type]), ""))
	case s.Kind == decode.Map:
		forms[0] = "for each name, " + r.value(s.Element)
	case s.Kind == decode.List:
		forms = []string{r.value(s.Element), "a list"}
	case s.OneOf != nil:
		forms = nil
		for _, word := range s.OneOf {
			forms = append(forms, "`"+word+"`")
		}
	}
	if s.Min != "" {
		forms[0] += " from " + s.Min
	}
	if s.Max != "" {
		forms[0] += " up to " + s.Max
	}
	if s.OrText {
		forms = append([]string{"text"}, forms...)
	}
	if s.OrList {
		forms = append(forms, "a list")
	}
	if s.Off {
		forms = append(forms, "`off`")
	}
	return phrase.Or(forms)
}
