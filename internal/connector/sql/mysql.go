package sql

import (
	"cmp"
	"database/sql/driver"
	"errors"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/phrase"
	"github.com/sluice-engine/sluice/internal/setting"
)

var mysql = &dialect{
	scheme:        "mysql",
	tlsParameters: []string{"tls"},
	locate:        locateMySQL,

	opening:        regexp.MustCompile("^(?:--(?:\\s|$)|#|/\\*|['\"`])"),
	skip:           skipInMySQL,
	ownPlaceholder: regexp.MustCompile(`^\?`),
	placeholder:    func(int) string { return "?" },
	nameQuote:      "`",

	snapshot: []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION READ ONLY"},
	kinds: map[string]kind{
		"TINYINT": integer, "SMALLINT": integer, "MEDIUMINT": integer, "INT": integer, "BIGINT": integer, "YEAR": integer,
		"BIT": bits, "DECIMAL": decimal, "FLOAT": single, "DOUBLE": decimal, "JSON": document,
		"BINARY": binary, "VARBINARY": binary, "GEOMETRY": binary, "VECTOR": binary,
		"TINYBLOB": binary, "BLOB": binary, "MEDIUMBLOB": binary, "LONGBLOB": binary,
		// A TIMESTAMP comes in the session's zone, which the server does not name.
		"DATE": date, "DATETIME": localTime, "TIMESTAMP": localTime,
	},
	unordered: []string{"FLOAT", "ENUM", "SET"},
	bind:      bindInMySQL,
	fault:     mysqlFault,
}

// mysqlParameters are those of the driver that leave its values, statements and
// retries as this package expects them, and two of the server's variables.
var mysqlParameters = []string{"tls", "collation", "compress", "allowCleartextPasswords", "maxAllowedPacket", "time_zone", "sql_mode"}

func locateMySQL(s *Server, u *url.URL, statesTLS bool) (target, error) {
	if u.Hostname() == "" {
		return target{}, setting.Errorf("url", "it names no host; write mysql://USER:PASSWORD@HOST:3306/NAME")
	}
	// Outside strict mode the server would cut or replace a bad value, and report success.
	parameters := url.Values{"sql_mode": {"CONCAT(@@sql_mode, ',STRICT_ALL_TABLES')"}}
	for name, values := range u.Query() {
		value := values[0]
		switch {
		case !slices.Contains(mysqlParameters, name):
			return target{}, setting.Errorf("url", "it has a parameter that Sluice does not take; use only %s", phrase.Or(mysqlParameters))
		case name == "time_zone" || name == "sql_mode":
			// A query's + reads as a space, and no zone has one.
			value = "'" + strings.NewReplacer("'", "", " ", "+").Replace(value) + "'"
		}
		parameters.Set(name, value)
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config, err := mysqldriver.ParseDSN("tcp(" + address + ")/?" + parameters.Encode())
	if err != nil {
		return target{}, setting.Errorf("url", "MySQL's driver cannot use it; check the values of its parameters")
	}
	password, _ := u.User.Password()
	config.User, config.Passwd, config.DBName = u.User.Username(), cmp.Or(string(s.Password), password), strings.TrimPrefix(u.Path, "/")
	config.ClientFoundRows = true // count rows as PostgreSQL does
	config.Logger = &mysqldriver.NopLogger{}
	if !statesTLS {
		if config.TLS, err = s.tlsConfig(u.Hostname(), secure.IsLoopback(address)); err != nil {
			return target{}, err
		}
	}
	connector, err := mysqldriver.NewConnector(config)
	return target{connector, address, config.DBName}, err
}

func skipInMySQL(opening, rest string) (after string, closed bool) {
	switch first := opening[0]; first {
	case '-', '#':
		if strings.HasSuffix(opening, "\n") {
			return rest, true
		}
		return skipLine(rest)
	case '/':
		_, after, closed = strings.Cut(rest, "*/")
		return after, closed
	default:
		return skipQuoted(rest, first, first != '`')
	}
}

// bindInMySQL sends an integer as one, since the server may compare a column
// with text as a float, which has fewer digits.
func bindInMySQL(v value) driver.Value {
	if v.Kind == integer {
		if n, err := strconv.ParseInt(v.Text, 10, 64); err == nil {
			return n
		}
		if n, err := strconv.ParseUint(v.Text, 10, 64); err == nil {
			return n
		}
	}
	return v.plain()
}

// mysqlStates gives errors the SQLSTATE that PostgreSQL would, where MySQL's own
// is vague or misleading.
var mysqlStates = map[uint16]string{
	1040: "53300", // too many connections
	1044: "42501", // no access to the database
	1048: "23502", // NULL
	1049: "3D000", // unknown database
	1052: "42702", // an ambiguous column, which MySQL calls a violated constraint
	1054: "42703", // unknown column
	1062: "23505", // duplicate
	1142: "42501", // no access to the table
	1146: "42P01", // unknown table
	1153: "54000", // larger than max_allowed_packet
	1205: "55P03", // lock wait
	1265: "22000", // truncated
	1364: "23502", // no default
	1366: "22000", // a wrong integer or string
	1369: "44000", // a view's check
	1411: "22000", // a wrong value for a function
	1451: "23503", // a parent with children
	1452: "23503", // a child with no parent
	1526: "23514", // no partition
	3819: "23514", // CHECK, in MySQL
	4025: "23514", // CHECK, in MariaDB
}

func mysqlFault(err error) (fault, bool) {
	if errors.Is(err, mysqldriver.ErrPktTooLarge) {
		err = &mysqldriver.MySQLError{Number: 1153, Message: "the statement is larger than maxAllowedPacket"}
	}
	e, ok := errors.AsType[*mysqldriver.MySQLError](err)
	if !ok {
		return fault{}, false
	}
	return fault{code: strconv.Itoa(int(e.Number)), state: cmp.Or(mysqlStates[e.Number], string(e.SQLState[:])), text: e.Message}, true
}
