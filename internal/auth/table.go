package auth

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice-engine/sluice/internal/auth/password"
	"github.com/sluice-engine/sluice/internal/base/phrase"
	"github.com/sluice-engine/sluice/internal/base/reject"
)

// An AccountTable holds the users and the API tokens, by the names of their actors. It is the
// value of the shared record under [AccountsKey].
type AccountTable map[string]account

// maxAccounts limits the size of the table, since each change writes all of it.
const maxAccounts = 1000

// An account is a user or an API token as it is stored. A user has a password, and a token has
// a digest.
type account struct {
	Grant
	Created  time.Time     `json:"created"`
	Password password.Hash `json:"password,omitzero"`
	Token    digest        `json:"token,omitempty"`
	Expires  time.Time     `json:"expires,omitzero"`
	// Stamp is a random value that is replaced with the role or the password. Each session
	// holds a copy, so such a change ends the sessions.
	Stamp string `json:"stamp"`
}

func (a account) view(name string) Account { return Account{name, a.Grant, a.Created, a.Expires} }

func (a account) actor(key string) Actor { return Actor{key, a.Role, a.Channels} }

// isFullAdmin reports whether the account is a user who can manage all the others.
func (a account) isFullAdmin() bool { return a.Token == "" && a.Role == Admin && a.Channels == nil }

func hasExpired(expires, now time.Time) bool { return !expires.IsZero() && !now.Before(expires) }

// within returns the accounts that have no channel beyond the given ones.
func (all AccountTable) within(channels Channels) AccountTable {
	some := maps.Clone(all)
	maps.DeleteFunc(some, func(_ string, a account) bool { return !channels.Covers(a.Channels) })
	return some
}

// An accountKind tells users from API tokens.
type accountKind struct {
	word string
	// prefix begins the names of the actors of this kind.
	prefix string
}

var (
	userAccount  = accountKind{"user", ""}
	tokenAccount = accountKind{"token", tokenPrefix}

	accountName = regexp.MustCompile(`^[a-z0-9][a-z0-9._@-]{0,63}$`)
)

// key returns the name of an account's actor. Letter case does not count in a name.
func (k accountKind) key(name string) string { return k.prefix + strings.ToLower(name) }

// find returns the account of this kind that has a name.
func (k accountKind) find(all AccountTable, name string) (account, bool) {
	stored, ok := all[k.key(name)]
	return stored, ok && (stored.Token != "") == (k == tokenAccount)
}

func (k accountKind) list(all AccountTable) []Account {
	list := []Account{}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		name, _ := strings.CutPrefix(key, tokenPrefix)
		if stored := all[key]; k.key(name) == key {
			list = append(list, stored.view(name))
		}
	}
	return list
}

// get is find that rejects an unknown name, with a hint.
func (k accountKind) get(all AccountTable, name string) (account, error) {
	if stored, ok := k.find(all, name); ok {
		return stored, nil
	}
	var known []string
	for _, listed := range k.list(all) {
		known = append(known, listed.Name)
	}
	return account{}, reject.NotFound.Errorf("unknown %s %q; %s", k.word, name, phrase.Hint(name, known, "see sluice "+k.word+" list"))
}
