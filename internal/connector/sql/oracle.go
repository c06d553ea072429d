package sql

import (
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	ora "github.com/sijms/go-ora/v2"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector/secure"
)

// oracle follows Oracle's manual and the driver's source. No test runs it against a real server.
var oracle = &dialect{
	scheme:        "oracle",
	tlsParameters: []string{"ssl", "encryption"},
	locate:        locateOracle,

	opening:        regexp.MustCompile(`^(?:--|/\*|[nN]?[qQ]'\S|['"])`),
	skip:           skipInOracle,
	ownPlaceholder: regexp.MustCompile(`^:\d+`),
	placeholder:    func(n int) string { return ":" + strconv.Itoa(n) },
	nameQuote:      `"`,
	isBlock:        func(first token) bool { return first.is("BEGIN", "DECLARE") },
	call:           "BEGIN %s(%s); END;",
	maxValues:      1<<16 - 1,
	limit:          fetchNext,

	start: startInOracle,
	// A server can be set to answer before it has written its log.
	commit:      commitWith("COMMIT WRITE IMMEDIATE WAIT"),
	columns:     catalog{kind: oracleKind, table: oracleTable}.columns,
	zoneOffsets: localZoneOffsets,

	run:               typedRunner{oracleKinds, bindInOracle}.run,
	mayEndTransaction: func(s *statement) bool { return !s.isPlainChange() },

	// A statement that defines or empties a table commits what came before it.
	scriptVerbs: []string{"SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "WITH", "CALL", "BEGIN", "DECLARE", "LOCK"},
	savepoint:   func(*statement, bool) []string { return nil },

	kinds: oracleKinds,
	bind:  bindInOracle,
	fault: oracleFault,
}

// oracleParameters are the parameters that a URL may have. The driver has more, but they would
// change its values, or write them to a file.
var oracleParameters = []string{"sid", "ssl", "encryption"}

func locateOracle(s *Server, u *url.URL, hosts []string, statesTLS bool) (target, error) {
	parameters := u.Query()
	if err := checkParameters(parameters, oracleParameters); err != nil {
		return target{}, err
	}
	service, sid := strings.TrimPrefix(u.Path, "/"), parameters.Get("sid")
	if (service == "") == (sid == "") {
		return target{}, setting.Errorf("url", "it must name a service or a SID; write oracle://HOST:1521/SERVICE, or oracle://HOST:1521?sid=SID")
	}
	if ssl := parameters.Get("ssl"); parameters.Has("ssl") && ssl != "true" && ssl != "false" { // the driver takes any other word for false
		return target{}, setting.Errorf("url", "its parameter ssl must be true or false")
	}
	// The driver puts a time that has no zone in this one, where no hour is missing or comes twice.
	parameters.Set("server location", "UTC")
	parameters.Set("program", "sluice")
	t := target{name: service + sid}
	for _, hostAndPort := range hosts {
		name, address, err := splitHost(u.Scheme, hostAndPort, "1521")
		if err != nil {
			return target{}, err
		}
		var secured *tls.Config
		if !statesTLS {
			if secured, err = s.tlsConfig(name, secure.IsLoopback(address)); err != nil {
				return target{}, err
			}
			parameters.Set("ssl", strconv.FormatBool(secured != nil))
		}
		own := url.URL{Scheme: "oracle", User: url.UserPassword(s.login(u)), Host: address, Path: u.Path, RawQuery: parameters.Encode()}
		if _, err := ora.ParseConfig(own.String()); err != nil {
			return target{}, setting.Errorf("url", "Oracle's driver cannot use it; check the values of its parameters")
		}
		t.hosts = append(t.hosts, &host{address: address, connector: oracleConnector(own.String(), secured)})
	}
	return t, nil
}

func oracleConnector(address string, secured *tls.Config) tetheredConnector {
	return func(ctx context.Context, t tether) (driver.Conn, error) {
		connector := ora.NewConnector(address).(*ora.OracleConnector)
		connector.Dialer(t)
		connector.WithTLSConfig(secured.Clone()) // the driver writes to it
		conn, err := connector.Connect(ctx)
		if err != nil {
			return nil, err
		}
		// This sends nothing. It stops the driver from committing each statement, and that lasts,
		// since COMMIT is sent as a statement too.
		_, err = conn.(driver.ConnBeginTx).BeginTx(ctx, driver.TxOptions{})
		return conn, err
	}
}

// startInOracle sends no BEGIN, since a transaction begins with its first change.
func startInOracle(ctx context.Context, conn *sql.Conn, snapshot bool) (readOnly bool, err error) {
	if snapshot {
		if err := execute(ctx, conn, "SET TRANSACTION READ ONLY"); err != nil {
			return false, err
		}
	}
	rows, err := ask(ctx, conn, "SELECT 1 FROM dual WHERE SYS_CONTEXT('USERENV', 'DATABASE_ROLE') <> 'PRIMARY'")
	return len(rows) > 0, err
}

var closingBrackets = strings.NewReplacer("(", ")", "[", "]", "{", "}", "<", ">")

func skipInOracle(opening, rest string) (after string, closed bool) {
	switch opening {
	case "--":
		return skipLine(rest)
	case "/*":
		_, after, closed = strings.Cut(rest, "*/")
	case "'", `"`:
		return skipQuoted(rest, opening[0], false)
	default: // as in q'[it's]'
		_, delimiter, _ := strings.Cut(opening, "'")
		_, after, closed = strings.Cut(rest, closingBrackets.Replace(delimiter)+"'")
	}
	return after, closed
}

// oracleKinds goes by the driver's names, which are those of the protocol. A DATE has a time of day.
var oracleKinds = map[string]kind{
	"NUMBER": decimal, "IBDouble": decimal, "IBFloat": single,
	"RAW": binary, "LongRaw": binary, "OCIBlobLocator": binary,
	"DATE": localTime, "TIMESTAMP": localTime, "TimeStampDTY": localTime,
	"TimeStampTZ": instant, "TimeStampTZ_DTY": instant, "TimeStampeLTZ": instant, "TimeStampLTZ_DTY": instant,
}

func oracleKind(declared string) kind { return declaredKind(oracleKinds, declared) }

// oracleTable asks for no row of a table. Unlike the catalog's views, that also follows a synonym.
func oracleTable(ctx context.Context, conn *sql.Conn, table qualified) (columns []column, _ error) {
	r, err := runQuery(ctx, conn, oracleKinds, "SELECT * FROM "+table.String()+" WHERE 1 = 0", nil)
	if f, answered := oracleFault(err); answered && f.class() == "42" {
		return nil, nil // if that is truly a table's name, the account may still have the right to change it
	} else if err != nil {
		return nil, err
	}
	for i, name := range r.columns {
		columns = append(columns, column{name: name, kind: r.kinds[i]})
	}
	return columns, r.Close()
}

// bindInOracle sends a time as one, since the server would read text by NLS_DATE_FORMAT.
func bindInOracle(v value) driver.Value {
	t, isTime := v.asTime()
	switch {
	case !isTime:
		return v.integerOrPlain()
	case v.Kind == instant:
		return t.UTC()
	}
	return ora.TimeStamp(t)
}
