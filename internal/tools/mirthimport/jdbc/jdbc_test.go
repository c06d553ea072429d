package jdbc_test

import (
	"fmt"
	"testing"

	"github.com/sluice-engine/sluice/internal/tools/mirthimport/jdbc"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"jdbc:postgresql://db:5432/lab":                            "postgres://ann@db:5432/lab?sslmode=prefer beside []",
		"jdbc:postgresql:lab":                                      "postgres://ann@localhost/lab?sslmode=prefer beside []",
		"jdbc:postgresql://a,b:1/lab?ssl=true&currentSchema=s":     "postgres://ann@a,b:1/lab?search_path=s&sslmode=verify-full beside []",
		"jdbc:postgresql://db/lab?user=bo&password=p%26q&options=": "postgres://bo@db/lab?sslmode=prefer p&q [options]",
		"jdbc:mysql://bo:p@ss@db/lab?useSSL=false&serverTimezone=": "mysql://bo@db/lab?tls=false p@ss [servertimezone]",
		"jdbc:mariadb://db/lab?autoReconnect=true":                 "mysql://ann@db/lab?tls=preferred beside []",
		"proxool.a:org.postgresql.Driver:jdbc:postgresql:lab":      "postgres://ann@localhost/lab?sslmode=prefer beside []",
		"jdbc:mysql://db:port/lab":                                 "unreadable",

		"jdbc:jtds:sqlserver://db:1433/lab":                                                 "sqlserver://ann@db:1433/lab?encrypt=disable beside []",
		"jdbc:jtds:sqlserver://db:1433/lab;instance=two;domain=WARD;ssl=authenticate":       "sqlserver://WARD%5Cann@db/lab?encrypt=true&instance=two beside []",
		`jdbc:sqlserver://db\two;databaseName=lab;user=bo;password={p;}}q};`:                "sqlserver://bo@db/lab?encrypt=false&instance=two&trustservercertificate=true p;}q []",
		"jdbc:sqlserver://;serverName=db;portNumber=9;encrypt=true;integratedSecurity=true": "sqlserver://db:9/?encrypt=true beside [integratedsecurity]",
		"jdbc:jtds:sybase://db/lab":                                                         "unreadable",

		"jdbc:oracle:thin:@db:1521:lab":                     "oracle://ann@db:1521/?encryption=accepted&sid=lab beside []",
		"jdbc:oracle:thin:bo/p@ss@//db:1522/lab.ward":       "oracle://bo@db:1522/lab.ward?encryption=accepted p@ss []",
		"jdbc:oracle:thin:@tcps://db/lab?wallet_location=w": "oracle://ann@db/lab?ssl=true beside [wallet_location]",
		"jdbc:oracle:thin:@(DESCRIPTION=(ADDRESS_LIST=(ADDRESS=(PROTOCOL=TCP)(HOST=a)(PORT=1))(ADDRESS = (HOST = b)))(CONNECT_DATA=(SERVICE_NAME=lab)))": "oracle://ann@a:1,b:1521/lab?encryption=accepted beside []",
		"jdbc:oracle:thin:@alias": "unreadable",
	} {
		got := "unreadable"
		if db, err := jdbc.Parse(text, "ann", "beside"); err == nil {
			got = fmt.Sprint(db.URL, " ", db.Password, " ", db.Dropped)
		}
		if got != want {
			t.Errorf("%s gives %s, want %s", text, got, want)
		}
	}
}

func TestScheme(t *testing.T) {
	for _, c := range []struct{ driver, start, want string }{
		{"org.postgresql.Driver", "", "postgres"},
		{"com.mysql.cj.jdbc.Driver", "jdbc:", "mysql"},
		{"", "jdbc:mariadb://", "mysql"},
		{"", "", ""},
		{"org.logicalcobwebs.proxool.ProxoolDriver", "proxool.lab", ""},
		{"org.logicalcobwebs.proxool.ProxoolDriver", "proxool.lab:oracle.Driver:jdbc:oracle:thin", "oracle"},
		{"oracle.jdbc.driver.OracleDriver", "", "oracle"},
		{"", "jdbc:jtds:sqlserver://db", "sqlserver"},
		{"", "jdbc:jtds:sybase://db", "unreachable"},
		{"com.ibm.db2.jcc.DB2Driver", "", "unreachable"},
	} {
		got, err := jdbc.Scheme(c.driver, c.start)
		if err != nil {
			got = "unreachable"
		}
		if got != c.want {
			t.Errorf("%q and %q give %q, want %q", c.driver, c.start, got, c.want)
		}
	}
}
