package sql

import (
	"bytes"
	"context"
	"crypto/tls"
	"database/sql"
	"database/sql/driver"
	wire "encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	mssql "github.com/microsoft/go-mssqldb"
	ora "github.com/sijms/go-ora/v2"
	"github.com/sijms/go-ora/v2/network"

	"github.com/sluice-engine/sluice/internal/base/setting"
	"github.com/sluice-engine/sluice/internal/connector"
	ct "github.com/sluice-engine/sluice/internal/connector/connectortest"
	"github.com/sluice-engine/sluice/internal/connector/secure"
	"github.com/sluice-engine/sluice/internal/message"
)

// There is no SQL Server or Oracle to test against. The peers in this file speak just enough of
// their protocols to show what Sluice sends, and what it makes of an answer. They run no SQL.

// scripted returns the settings for a peer on loopback that serves each connection with a function.
func scripted(t *testing.T, scheme string, serve func(net.Conn)) Server {
	listener := ct.Listen(t, "127.0.0.1:0")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return Server{URL: setting.Secret(fmt.Sprintf("%s://ann:hunter2@%s/lab", scheme, listener.Addr()))}
}

func sendTo(ctx context.Context, t *testing.T, server Server) message.Report {
	settings := &DestinationSettings{Server: server, Statement: "INSERT INTO beds (ward) VALUES ({{$.ward}})"}
	return ct.Open(t, settings, connector.Env{}).Send(ctx, request(`{"ward": "Zawadzka"}`))
}

func TestASilentServerIsHungUpOnWhenTheAttemptEnds(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"sqlserver", "oracle"} {
		ctx, giveUp := context.WithCancel(t.Context())
		hungUp := make(chan bool, 1)
		server := scripted(t, scheme, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 1))
			giveUp()
			_, _ = io.Copy(io.Discard, conn)
			hungUp <- true
		})
		ct.WantReport(t, sendTo(ctx, t, server), message.SendError, "gave up on")
		ct.Await(t, "the end of the connection", hungUp)
	}
}

func TestAClosedPortIsASendError(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"sqlserver", "oracle"} {
		listener := ct.Listen(t, "127.0.0.1:0")
		ct.Must(t, listener.Close())
		server := Server{URL: setting.Secret(fmt.Sprintf("%s://ann:hunter2@%s/lab", scheme, listener.Addr()))}
		ct.WantReport(t, sendTo(t.Context(), t, server), message.SendError, "connection refused")
	}
}

func TestAnotherProtocolOnThePortIsASendError(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"sqlserver", "oracle"} {
		for _, answer := range []string{
			"HTTP/1.1 400 Bad Request\r\n\r\n", "\x00\x00\x00\x00\x00\x00\x00\x00", "\x00\x08\x00\x00\x02\x00\x00\x00",
			"\x00\x08\x00\x00\x04\x00\x00\x00", "\x00\x08\x00\x00\x05\x00\x00\x00", "\x04\x01\x00\x09\x00\x00\x01\x00\x01",
		} {
			server := scripted(t, scheme, func(conn net.Conn) {
				_, _ = conn.Write([]byte(answer))
				_ = conn.(*net.TCPConn).CloseWrite()
				_, _ = io.Copy(io.Discard, conn)
			})
			ct.WantReport(t, sendTo(t.Context(), t, server), message.SendError, "connection")
		}
	}
}

func TestOracleIsAskedForItsService(t *testing.T) {
	t.Parallel()
	certs := ct.NewCerts(t)
	secured, asked := ct.TLSConfig(t, certs.Server()), make(chan []byte, 2)
	server := scripted(t, "oracle", func(conn net.Conn) {
		const refuse, reason = 4, "(DESCRIPTION=(ERR=12514))"
		conn = tls.Server(conn, secured)
		var heard []byte
		for piece := make([]byte, 4096); !bytes.HasSuffix(heard, []byte("))))")); {
			n, err := conn.Read(piece)
			if err != nil {
				return
			}
			heard = append(heard, piece[:n]...)
		}
		asked <- heard
		_, _ = conn.Write(append([]byte{0, byte(12 + len(reason)), 0, 0, refuse, 0, 0, 0, 0x22, 0, 0, byte(len(reason))}, reason...))
	})
	server.TLS = new(secure.ClientTLS)
	ct.WantReport(t, sendTo(t.Context(), t, server), message.SendError, "TLS certificate")
	server.TLS = certs.Client()
	ct.WantReport(t, sendTo(t.Context(), t, server), message.SendError, "has no such database; check the URL (error 12514)")
	if heard := ct.Await(t, "the request", asked); !bytes.Contains(heard, []byte("(SERVICE_NAME=lab)")) || bytes.Contains(heard, []byte("hunter2")) {
		t.Errorf("the listener heard %q", heard)
	}
}

func inUTF16(text string) []byte {
	encoded, _ := wire.Append(nil, wire.LittleEndian, utf16.Encode([]rune(text)))
	return encoded
}

// tdsDone is the token that ends an answer, with a count of one row.
var tdsDone = []byte{0xFD, 0x10, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}

// tdsError returns an answer with some errors.
func tdsError(numbers ...uint32) (answer []byte) {
	for _, number := range numbers {
		body := slices.Concat(wire.LittleEndian.AppendUint32(nil, number), []byte{1, 16, 8, 0}, inUTF16("Zawadzka"), make([]byte, 6))
		answer = slices.Concat(answer, []byte{0xAA, byte(len(body)), 0}, body)
	}
	return append(answer, tdsDone...)
}

// scriptedSQLServer offers no TLS, and takes any login. It hangs up if answer returns nil.
func scriptedSQLServer(t *testing.T, answer func(request []byte) []byte) Server {
	const login, prelogin, reply, last = 0x10, 0x12, 4, 1
	return scripted(t, "sqlserver", func(conn net.Conn) {
		for header := make([]byte, 8); ; {
			if _, err := io.ReadFull(conn, header); err != nil {
				return
			}
			body := make([]byte, wire.BigEndian.Uint16(header[2:])-8)
			_, _ = io.ReadFull(conn, body) // the next read fails too
			switch header[0] {
			case prelogin:
				body = []byte{1, 0, 6, 0, 1, 0xFF, 2}
			case login:
				body = append([]byte{0xAD, 10, 0, 1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0}, tdsDone...)
			default:
				if body = answer(body); body == nil {
					return
				}
			}
			_, _ = conn.Write(append([]byte{reply, last, 0, byte(len(body) + 8), 0, 0, 1, 0}, body...))
		}
	})
}

func TestSQLServerGetsOneTransactionForADelivery(t *testing.T) {
	t.Parallel()
	steps := []string{"BEGIN TRANSACTION", "sys.columns", "VALUES (@p1)", "COMMIT", "ROLLBACK"}
	for _, test := range []struct {
		at         string // the step that gets the answer
		answer     []byte
		outcome    message.Outcome
		words, got string
		unanswered bool
	}{
		{"COMMIT", tdsDone, message.Success, "", "0123", false},
		{"VALUES (@p1)", tdsError(2627), message.Refusal, "a row that it already has (error 2627)", "0124", false},
		{"VALUES (@p1)", tdsError(50000, 266), message.Refusal, "in a trigger or procedure (error 50000)", "0124", false},
		{"VALUES (@p1)", tdsError(1205), message.SendError, "deadlock", "0124", false},
		{"VALUES (@p1)", nil, message.SendError, "connection", "012", false},
		{"COMMIT", tdsError(3902), message.SendError, "3902", "01234", false},
		{"COMMIT", nil, message.SendError, "connection", "0123", true},
	} {
		heard := make(chan int, 100)
		server := scriptedSQLServer(t, func(request []byte) []byte {
			step := slices.IndexFunc(steps, func(words string) bool { return bytes.Contains(request, inUTF16(words)) })
			if heard <- step; step >= 0 && steps[step] == test.at {
				return test.answer
			}
			return tdsDone
		})
		report, got := sendTo(t.Context(), t, server), ""
		for len(heard) > 0 {
			got += fmt.Sprint(<-heard)
		}
		cause := report.Problem.Cause
		if report.Outcome != test.outcome || !strings.Contains(cause, test.words) || strings.Contains(cause, "Zawadzka") || report.Unanswered != test.unanswered || got != test.got {
			t.Errorf("the steps %s gave %+v; want %+v", got, report, test)
		}
	}
}

func TestASourcePagesInTheWordsOfSQLServer(t *testing.T) {
	t.Parallel()
	const query, from = "SELECT id FROM beds ORDER BY id", " FROM (SELECT id FROM beds ORDER BY id\n OFFSET 0 ROWS) sluice_query WHERE "
	heard := make(chan []byte, 100)
	server := scriptedSQLServer(t, func(request []byte) []byte { heard <- request; return tdsDone })
	made, err := (&SourceSettings{Server: server, Query: query, Mark: "DELETE FROM beds WHERE id = :id", PageSize: 10}).NewSource(connector.Env{})
	ct.Must(t, err)
	s, last := made.(*source), row{{integer, "7"}}
	defer s.db.disconnect()
	s.Cursor = []string{"id"}
	ct.Must(t, s.db.read(t.Context(), func(conn *sql.Conn) error {
		// Each of these finds that the peer returns no columns. Only what they send matters here.
		_, _, _ = s.tracker.(*marker).readFirst(t.Context(), conn)
		_, _ = s.tracker.(*marker).unmarked(t.Context(), conn, debt{Columns: s.Cursor, Rows: []row{last}})
		_, _, _ = newCursor(s).readAfter(t.Context(), conn, last)
		return nil
	}))
	<-heard // BEGIN
	for _, want := range []string{
		query + "\n OFFSET 0 ROWS FETCH NEXT @p1 ROWS ONLY",
		from + `"id" = @p1 ORDER BY (SELECT NULL) OFFSET 0 ROWS FETCH NEXT 2 ROWS ONLY`,
		from + `"id" IS NOT NULL AND "id" > @p1 ORDER BY "id" OFFSET 0 ROWS FETCH NEXT @p2 ROWS ONLY) sluice_page ORDER BY "id"`,
	} {
		if got := <-heard; !bytes.Contains(got, inUTF16(want)) {
			t.Errorf("got %q, want %q", bytes.ReplaceAll(got, []byte{0}, nil), want)
		}
	}
	s.PageSize, s.Cursor, s.Key = 1000, nil, []string{"ward", "room"}
	ct.WantBlame(t, s.Check(), "page_size", "lower it to 699")
}

func TestSQLServerGetsNoLoginWithoutTheTLSThatIsAskedFor(t *testing.T) {
	t.Parallel()
	server := scriptedSQLServer(t, func([]byte) []byte { return tdsDone })
	server.TLS = new(secure.ClientTLS)
	ct.WantReport(t, sendTo(t.Context(), t, server), message.SendError, "does not offer TLS")
}

func TestAStatementThatSQLServerDoesNotAnswerIsGivenUp(t *testing.T) {
	t.Parallel()
	ctx, giveUp := context.WithCancel(t.Context())
	server := scriptedSQLServer(t, func(request []byte) []byte {
		if bytes.Contains(request, inUTF16("Zawadzka")) {
			giveUp()
			<-t.Context().Done()
		}
		return tdsDone
	})
	ct.WantReport(t, sendTo(ctx, t, server), message.SendError, "gave up on")
}

func TestErrorsOfSQLServerAndOracleBlameTheRowOrNot(t *testing.T) {
	for refuses, errs := range map[bool][]error{
		true: {
			mssql.Error{Number: 515}, mssql.Error{Number: 547}, mssql.Error{Number: 241}, mssql.Error{Number: 8152}, mssql.Error{Number: 51000},
			network.NewOracleError(1), network.NewOracleError(12899), network.NewOracleError(2091), network.NewOracleError(20001),
		},
		false: {
			mssql.Error{Number: 208}, mssql.Error{Number: 18456}, mssql.Error{Number: 9002}, mssql.Error{Number: 49999},
			network.NewOracleError(60), network.NewOracleError(942), network.NewOracleError(1017), network.NewOracleError(600),
		},
	} {
		for _, err := range errs {
			f, answered := sqlServerFault(err)
			if !answered {
				f, answered = oracleFault(err)
			}
			if !answered || f.refuses() != refuses {
				t.Errorf("%+v refuses: %t", f, f.refuses())
			}
		}
	}
}

func TestValuesGetTheTypesOfTheirColumns(t *testing.T) {
	moment := time.Date(2026, 3, 1, 10, 15, 0, 5e8, time.UTC)
	for _, test := range []struct {
		dialect *dialect
		kind    kind
		given   driver.Value
		want    any
	}{
		{sqlServer, localTime, "2026-03-01 10:15:00.5", "2026-03-01T10:15:00.5"},
		{sqlServer, instant, "2026-03-01T10:15:00.123456789+01:00", "2026-03-01T10:15:00.1234567+01:00"},
		{sqlServer, text, "2026-03-01 10:15:00", "2026-03-01 10:15:00"},
		{sqlServer, text, []byte("é"), "é"},
		{sqlServer, other, []byte("é"), "é"},
		{sqlServer, text, []byte{0xE9}, unfitError{}},
		{sqlServer, binary, []byte{0xE9}, []byte{0xE9}},
		{sqlServer, binary, "a", []byte("a")},
		{sqlServer, binary, nil, []byte(nil)},
		{oracle, localTime, "2026-03-01 10:15:00.5", ora.TimeStamp(moment)},
		{oracle, instant, "2026-03-01T11:15:00.5+01:00", moment},
	} {
		e := execution{statement: &statement{parameters: []parameter{{name: wholePayload}}}, columns: []column{{kind: test.kind}}}
		got, err := typedRunner{bind: test.dialect.bind}.retype(e, []driver.Value{test.given})
		if _, unfit := errors.AsType[unfitError](err); unfit {
			got = []any{unfitError{}}
		}
		if at, isTime := got[0].(ora.TimeStamp); isTime {
			got[0] = ora.TimeStamp(time.Time(at).UTC())
		}
		if !reflect.DeepEqual(got[0], test.want) {
			t.Errorf("%s sends %v to a column of the kind %q as %#v", test.dialect.scheme, test.given, test.kind, got[0])
		}
	}
}

func TestAProcedureIsCalledAsJDBCWritesIt(t *testing.T) {
	for d, want := range map[*dialect]string{
		postgres: "CALL lab.admit( $1 , f(1))", sqlServer: "EXEC lab.admit @p1 , f(1)", oracle: "BEGIN lab.admit( :1 , f(1)); END;",
	} {
		s, err := parseFromScript(d, "{ call lab.admit(?, f(1)) }")
		ct.Must(t, err)
		if got := strings.Join(strings.Fields(s.text), " "); got != want || s.checkAsCall(d) != nil {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFindsTheArgumentsOfExec(t *testing.T) {
	s, err := parseFromScript(sqlServer, "EXEC dbo.[ad mit] ?, 1, @born = ?;")
	ct.Must(t, err)
	if got := findSlots(s); got[0].procedure.last() != "ad mit" || got[0].position != 1 || got[1].column != "@born" {
		t.Errorf("got %+v", got)
	}
}
