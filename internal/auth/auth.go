// Package auth knows who is asking, and keeps a record of what they ask for. It holds
// the users, API tokens, sessions and roles, and the audit log.
//
// A [Service] turns a token, a password, a sign-in link, single sign-on or a session into an [Actor].
// [Accounts] is what an actor may then do with users and tokens. The package knows nothing
// of the engine, and reaches the store only through the interfaces that it declares.
package auth

import (
	"sync"
	"sync/atomic"

	"github.com/sluice-engine/sluice/internal/auth/password"
	"github.com/sluice-engine/sluice/internal/base/reject"
	"github.com/sluice-engine/sluice/internal/store"
)

// A SharedRecord is a small value that the store keeps and every node holds in memory.
type SharedRecord[T any] interface {
	// Read returns the value as this node last heard of it. The caller must not change it.
	Read() (T, error)
	// Change gives change a copy of the value, and stores the result in one synced
	// transaction with the steps that change returns. If another node changed the value
	// first, change is called again. If change fails, nothing is stored.
	Change(change func(*T) ([]store.Step, error)) error
}

// The keys under which the two shared records are stored. They are part of the store's format.
const (
	AccountsKey = "accounts"
	SessionsKey = "sessions"
)

// A Cluster is the nodes that share the records.
type Cluster interface {
	// CatchUp returns once this node knows all that the other nodes have stored.
	CatchUp() error
}

// Options are what a [Service] is made from. All of them are required.
type Options struct {
	Accounts SharedRecord[AccountTable]
	Sessions SharedRecord[PassTable]
	Cluster  Cluster
	AuditLog *AuditLog
	// LocalToken is the token in the node's data folder. Whoever presents it is an admin.
	LocalToken string
	// OIDC returns the settings of single sign-on that are in force, or nil.
	OIDC func() *OIDC
}

// A Service finds out who is asking. It is safe for concurrent use.
type Service struct {
	accounts   SharedRecord[AccountTable]
	sessions   SharedRecord[PassTable]
	cluster    Cluster
	auditLog   *AuditLog
	localToken digest
	hasher     *password.Hasher

	oidc         func() *OIDC
	lastProvider atomic.Pointer[boundProvider]
	// signedOut has the digests of the sessions that ended here while the store could not be told.
	signedOut sync.Map

	// These limit guesses at passwords. Each node counts for itself.
	byAccount, byPeer *limiter
}

// New returns a node's service.
func New(o Options) *Service {
	return &Service{
		accounts: o.Accounts, sessions: o.Sessions, cluster: o.Cluster, auditLog: o.AuditLog,
		localToken: digestOf(o.LocalToken), hasher: password.NewHasher(2), oidc: o.OIDC,
		byAccount: newLimiter(accountGuesses), byPeer: newLimiter(peerGuesses),
	}
}

// catchUp waits until this node knows all that the others have stored. Every request
// begins by finding its actor, which calls this, so any node gives the same answer.
func (s *Service) catchUp() error {
	if err := s.cluster.CatchUp(); err != nil {
		return reject.Unavailable.Errorf("%v", err)
	}
	return nil
}
