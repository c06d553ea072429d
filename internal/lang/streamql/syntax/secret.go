package syntax

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// A span runs from one position to just before another.
type span struct{ start, end Position }

// Compare orders two positions.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

func (f *File) isSecret(at Position) bool {
	i, starts := slices.BinarySearchFunc(f.secrets, at, func(s span, at Position) int { return s.start.Compare(at) })
	return starts || i > 0 && at.Compare(f.secrets[i-1].end) < 0
}

// findSecrets returns, in order, the parts of option lists that are not known
// to be harmless. It works on tokens, since a script that is refused may have
// no tree, and takes anything that it cannot read as key='value' for a secret.
func findSecrets(tokens []token) (secrets []span) {
	inList := false
	for i := 0; i < len(tokens)-1; i++ {
		t, option := tokens[i], tokens[i+1:]
		key, rest := cutKey(option)
		if t.isAny("(", ")", ";") {
			inList = t.is("(") && (key != "" || i > 0 && tokens[i-1].is("with"))
			// The brackets of a pattern hold name=Stream, which only looks like an option.
			inList = inList && (i == 0 || !tokens[i-1].isAny("every", "from", "->"))
			inList = inList && (key != "" || !isPartition(tokens[:i]))
		}
		// An option may also have strayed from its list, or the list lack its bracket.
		stray := key != "" && (rest[0].kind == stringToken || rest[0].kind == faultyToken)
		if listed := inList && t.isAny("(", ","); !listed && !stray {
			continue
		}
		inList = true
		n := slices.IndexFunc(rest, func(t token) bool { return t.kind == endToken || t.isAny(",", ")") })
		if n > 1 && !strings.EqualFold(key, "interval") || n == 1 && !harmless(key, rest[0]) {
			secrets = append(secrets, span{rest[0].Position, rest[n-1].end})
		}
		i += len(option) - len(rest) + n
	}
	return secrets
}

// isPartition reports whether the tokens end in PARTITION WITH.
func isPartition(tokens []token) bool {
	return len(tokens) > 1 && tokens[len(tokens)-2].is("partition")
}

// cutKey returns the key and what follows its =, or else "" and all the tokens.
func cutKey(tokens []token) (key string, rest []token) {
	const longest = 64 // tokens
	var b strings.Builder
	for i, t := range tokens[:min(len(tokens), longest)] {
		switch {
		case i%2 == 1 && t.is("="):
			return b.String(), tokens[i+1:]
		case i%2 == 0 && t.isName(), i%2 == 1 && t.isAny(".", "-"):
			b.WriteString(t.text)
		default:
			return "", tokens
		}
	}
	return "", tokens
}

var harmlessKey = regexp.MustCompile(`(?i)^(type|name|action|method|queue|interface|prefix|address|listen|path|dir|pattern|on\.error|onerror\.action|` +
	`channel|ack|allow|charset|poll|stable_for|done_dir|rate_limit|max_concurrency|batch_size|queue\.\w+|worker\.count|basic\.auth\.enabled|` +
	`socket\.idle\.timeout|ssl\.verification\.disabled|proxy\.port|interval|expression|enable|idle\.period|` +
	`errors\.\w+|map\.(type|delimiter|header|enclosing\.element|attributes(\..+)?|regex\..+|fail\..+))$`)

func harmless(key string, t token) bool {
	if strings.HasSuffix(strings.ToLower(key), "url") {
		return t.kind == stringToken && !strings.ContainsAny(t.text, "@?")
	}
	return t.kind != faultyToken && harmlessKey.MatchString(key)
}
