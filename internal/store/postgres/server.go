package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sluice-engine/sluice/internal/store"
)

// answerTime is how long a server has for what should take it no time, such as
// letting a client in.
const answerTime = 3 * time.Second

// A server is how to reach the database.
type server struct{ config *pgconn.Config }

func parseURL(url string) (server, error) {
	config, err := pgconn.ParseConfig(url)
	// The parser's error quotes the URL, and an unescaped password spills into the names.
	if err != nil || strings.Contains(config.Host+config.Database, "@") {
		return server{}, errors.New("the store's URL is not valid, or names a file that cannot be read; " +
			"write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with any @, / or ? in the password percent-encoded")
	}
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, answerTime)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "sluice")
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &wire{Conn: c}, nil
	}
	return server{config}, nil
}

func (s server) String() string {
	return net.JoinHostPort(s.config.Host, strconv.Itoa(int(s.config.Port))) + "/" + s.config.Database
}

func (s server) connect(ctx context.Context) (*pgconn.PgConn, error) {
	// ConnectTimeout is for each address, and leaves out looking them up.
	ctx, cancel := context.WithTimeout(ctx, s.config.ConnectTimeout*time.Duration(1+len(s.config.Fallbacks)))
	defer cancel()
	pg, err := pgconn.ConnectConfig(ctx, s.config)
	if err == nil {
		return pg, nil
	}
	if slices.Contains(badSetting, code(err)) { // the server's words would quote it
		return nil, unavailable(errors.New("the server refuses a setting in the URL's query"))
	}
	if wrapper, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = wrapper.Unwrap()
	}
	return nil, unavailable(err)
}

// hangUp ends a connection, and does not wait long for a network that is cut.
func hangUp(pg *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = pg.Close(ctx) // nothing is lost with it
}

// ask runs statements that should take no time. It returns the first value that
// they give, or "".
func ask(ctx context.Context, pg *pgconn.PgConn, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	results, err := pg.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 || len(results[0].Rows) == 0 {
		return "", err
	}
	return string(results[0].Rows[0][0]), nil
}

// A conn is a connection, which is made when it is first needed and again after it is lost.
type conn struct {
	server server
	// tag begins its statements, so that they can be found in pg_stat_activity
	// even behind a pooler.
	tag string
	pg  *pgconn.PgConn
}

const tagPrefix = "/* sluice "

func (s server) newConn() *conn { return &conn{server: s, tag: tagPrefix + rand.Text()[:10] + " */ "} }

func (c *conn) connected() bool { return c.pg != nil && !c.pg.IsClosed() }

func (c *conn) Close() error {
	if c.pg != nil {
		hangUp(c.pg)
	}
	return nil
}

// SQLSTATE codes.
const (
	tooManyConnections = "53300"
	lockNotAvailable   = "55P03"
)

var (
	badSetting = []string{"22023", "42601", "42704", "55P02"}
	// serverTrouble begins the codes that say nothing against a statement: of the
	// connection, the transaction's state (as on a standby), a rollback, resources,
	// a lock, an operator, the system, and the server itself.
	serverTrouble = []string{"08", "25", "40", "53", "55", "57", "58", "XX"}
)

// code returns the SQLSTATE of an error that the server reported, or "".
func code(err error) string {
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code
	}
	return ""
}

func unavailable(err error) error { return fmt.Errorf("%w: %w", store.ErrUnavailable, err) }

// judge marks an error as unavailability, unless the server has plainly refused
// a statement, which leaves no doubt that nothing was committed.
func (c *conn) judge(err error) error {
	if err == nil {
		return nil
	}
	if code := code(err); len(code) > 2 && c.connected() && !slices.Contains(serverTrouble, code[:2]) {
		return err
	}
	if wireOf(c.pg).abandoned.Load() {
		return unavailable(errors.New("it does not answer"))
	}
	return unavailable(err)
}
