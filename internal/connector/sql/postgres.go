package sql

import (
	"cmp"
	"context"
	"crypto/tls"
	"database/sql/driver"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/setting"
)

var postgres = &dialect{
	scheme:        "postgres",
	tlsParameters: []string{"sslmode", "ssl", "sslrootcert", "sslcert"},
	locate:        locatePostgres,

	opening:        regexp.MustCompile(`^(?:--|/\*|[eE]?'|"|\$(?:[\pL_][\pL\d_]*)?\$)`),
	skip:           skipInPostgres,
	ownPlaceholder: regexp.MustCompile(`^\$\d`),
	placeholder:    func(n int) string { return "$" + strconv.Itoa(n) },
	nameQuote:      `"`,

	snapshot: []string{"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"},
	kinds: map[string]kind{
		"INT2": integer, "INT4": integer, "INT8": integer, "OID": integer,
		"NUMERIC": decimal, "FLOAT4": single, "FLOAT8": decimal,
		"BOOL": boolean, "BYTEA": binary, "JSON": document, "JSONB": document,
		"DATE": date, "TIMESTAMP": localTime, "TIMESTAMPTZ": instant,
	},
	// The server reads text as whatever type the statement needs there.
	bind:  func(v value) driver.Value { return v.plain() },
	fault: postgresFault,
}

func locatePostgres(s *Server, u *url.URL, statesTLS bool) (target, error) {
	// The driver's own default would fall back to no TLS, and check no certificate.
	text := string(s.URL)
	if !u.Query().Has("sslmode") {
		separator := "?"
		if u.RawQuery != "" {
			separator = "&"
		}
		text = strings.TrimRight(text, "?&") + separator + "sslmode=verify-full"
	}
	config, err := pgx.ParseConfig(text)
	if err != nil {
		return target{}, setting.Errorf("url", "PostgreSQL's driver cannot use it; check its port, its parameters and any files that they name")
	}
	config.Password = cmp.Or(string(s.Password), config.Password)
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "sluice")
	// This keeps nothing on the server, so it suits PgBouncer and survives ALTER TABLE.
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec
	config.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler { return hangUp{c.Conn()} }

	if !statesTLS {
		config.TLSConfig, err = postgresTLS(s, config.Host, config.Port)
		for _, other := range config.Fallbacks {
			if err == nil {
				other.TLSConfig, err = postgresTLS(s, other.Host, other.Port)
			}
		}
	}
	_, address := pgconn.NetworkAddress(config.Host, config.Port)
	return target{stdlib.GetConnector(*config), address, config.Database}, err
}

// hangUp closes a connection when its context ends. The driver would go on
// reading from a silent server for a quarter of a minute.
type hangUp struct{ conn net.Conn }

func (h hangUp) HandleCancel(context.Context) { h.conn.Close() }
func (hangUp) HandleUnwatchAfterCancel()      {}

func postgresTLS(s *Server, host string, port uint16) (*tls.Config, error) {
	network, address := pgconn.NetworkAddress(host, port)
	return s.tlsConfig(host, network == "unix" || secure.IsLoopback(address))
}

func skipInPostgres(opening, rest string) (after string, closed bool) {
	switch last := opening[len(opening)-1]; last {
	case '-':
		return skipLine(rest)
	case '$':
		_, after, closed = strings.Cut(rest, opening)
		return after, closed
	case '*':
		for {
			inner, after, closed := strings.Cut(rest, "*/")
			nested := strings.Index(inner, "/*")
			if !closed || nested < 0 {
				return after, closed
			}
			rest, _ = skipInPostgres(opening, rest[nested+len(opening):])
		}
	default:
		return skipQuoted(rest, last, len(opening) == len("E'"))
	}
}

func postgresFault(err error) (fault, bool) {
	e, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return fault{}, false
	}
	f := fault{code: e.Code, state: e.Code, text: e.Message}
	if e.Detail != "" {
		f.text += ": " + e.Detail
	}
	return f, true
}
