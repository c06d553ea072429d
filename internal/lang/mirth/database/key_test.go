package database

import "testing"

func TestAKeyTellsDatabasesApartAndHoldsNoLogin(t *testing.T) {
	for url, want := range map[string]string{
		"jdbc:mysql://ann:secret@db/lab?password=secret":             "jdbc:mysql://db/lab",
		"jdbc:sqlserver://db;user=ann;databaseName=lab;password=s@t": "jdbc:sqlserver://db;databaseName=lab",
		"jdbc:oracle:thin:ann/s:e;c?t@//db:1521/lab":                 "jdbc:oracle:thin:@//db:1521/lab",
	} {
		if got := Key(url); got != want {
			t.Errorf("%s gives %s, want %s", url, got, want)
		}
	}
}
