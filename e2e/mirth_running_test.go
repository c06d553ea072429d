package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/testenv"
)

// mirthChannel returns the export of a channel with one destination. Each connector is a transport's name, and its properties.
func mirthChannel(name, dataType string, source, destination [2]string) string {
	connector := func(id int, c [2]string) string {
		return fmt.Sprintf(`<metaDataId>%d</metaDataId><transportName>%s</transportName><properties>%s</properties>
			<transformer><inboundDataType>%s</inboundDataType><outboundDataType>%[4]s</outboundDataType></transformer>`, id, c[0], c[1], dataType)
	}
	return fmt.Sprintf(`<channel version="4.5.0"><id>%s</id><name>%[1]s</name><sourceConnector>%s</sourceConnector>
		<destinationConnectors><connector><name>out</name>%s</connector></destinationConnectors></channel>`, name, connector(0, source), connector(1, destination))
}

func mirthFileWriter(folder, template string) [2]string {
	return [2]string{"File Writer", "<host>" + folder + "</host><outputPattern>all.txt</outputPattern><outputAppend>true</outputAppend><template>" + template + "</template>"}
}

const mirthPolling = "<pollConnectorProperties><pollingFrequency>100</pollingFrequency></pollConnectorProperties>"

func (p *project) awaitFile(name, want string) {
	p.t.Helper()
	eventually(p.t, name+" is written", func() bool {
		got, _ := os.ReadFile(p.path(name)) // It may not be there yet.
		return len(got) >= len(want)
	})
	equal(p.t, name, p.read(name), want)
}

func TestImportedRowsAreStoredBeforeTheyAreMarked(t *testing.T) {
	t.Parallel()
	p, db := newProject(t, ""), testenv.SharedPostgres(t).Database(t)
	// The update fails, as one worth trying again, for as long as the gate has no row.
	runSQL(t, db, `CREATE TABLE orders AS SELECT id, timestamp '2026-01-02 03:04:05.123456' AS at, 0 AS marks FROM generate_series(1, 3) id;
		CREATE TABLE gate (id int); CREATE TABLE copies (n serial, body text);
		CREATE FUNCTION one() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
			IF NOT EXISTS (SELECT FROM gate) THEN RAISE serialization_failure; END IF; RETURN 1; END $$`)
	login, address, _ := strings.Cut(db[strings.Index(db, "://")+len("://"):], "@")
	user, password, _ := strings.Cut(login, ":")
	address, _, _ = strings.Cut(address, "?")
	connection := fmt.Sprintf("<url>jdbc:postgresql://%s</url><username>%s</username><password>%s</password>", address, user, password)
	p.write("export.xml", mirthChannel("orders", "XML",
		[2]string{"Database Reader", mirthPolling + connection + `<select>SELECT id, at FROM orders WHERE marks = 0 ORDER BY id</select>
			<updateMode>3</updateMode><update>UPDATE orders SET marks = marks + one() WHERE id = ${id} AND at = ${at}</update>`},
		[2]string{"Database Writer", connection + "<query>INSERT INTO copies (body) VALUES ('${message.encodedData}')</query>"}))
	p.run("import", "mirth", "export.xml")
	copies := func() string {
		return runSQL(t, db, `SELECT coalesce(string_agg(substring(body FROM '<id>(\d)'), '' ORDER BY n), '') FROM copies`)
	}

	e := p.start("--env-file", "secrets.env")
	eventually(t, "the rows are copied", func() bool { return len(copies()) >= 3 })
	e.drained("orders/out")
	e.crash("--env-file", "secrets.env")
	runSQL(t, db, "INSERT INTO gate VALUES (1); INSERT INTO orders VALUES (4, now(), 0)")
	eventually(t, "the later row is copied and marked", func() bool {
		return strings.HasSuffix(copies(), "4") && runSQL(t, db, "SELECT marks FROM orders WHERE id = 4") != "0"
	})
	equal(t, "the copies", copies(), "1234")
	equal(t, "the marks", runSQL(t, db, "SELECT string_agg(marks::text, '') FROM orders"), "1111")
}

func TestImportedBatchesAreReadInTheOrderOfTheirNames(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	p.mkdir("out")
	p.write("in/B.hl7", admission(3, "7003"))
	p.write("in/a.hl7", "FHS|^~\\&\rBHS|^~\\&\r"+admission(1, "7001")+admission(2, "7002")+"BTS|2\rFTS|1\r")
	p.write("export.xml", mirthChannel("results", "HL7V2",
		[2]string{"File Reader", mirthPolling + "<host>" + p.path("in") + `</host><sortBy>name</sortBy><checkFileAge>false</checkFileAge>
			<afterProcessingAction>DELETE</afterProcessingAction><sourceConnectorProperties><processBatch>true</processBatch></sourceConnectorProperties>`},
		mirthFileWriter(p.path("out"), "${originalFilename} ${batchSequenceId} ${batchComplete};")))
	p.run("import", "mirth", "export.xml")
	p.start()
	p.awaitFile("out/all.txt", "a.hl7 1 false;a.hl7 2 true;B.hl7 1 true;")
}

// There is no server of either kind, so this shows only that a script's URL leads to its own port.
func TestImportedScriptsReachForSQLServerAndOracle(t *testing.T) {
	t.Parallel()
	p, addresses := newProject(t, ""), map[string]string{"registry": freeAddress(t), "orders": freeAddress(t)}
	for name, url := range map[string]string{
		"registry": "jdbc:sqlserver://" + addresses["registry"] + ";databaseName=registry",
		"orders":   "jdbc:oracle:thin:@" + addresses["orders"] + ":ORDERS",
	} {
		p.write(name+".xml", mirthChannel(name, "RAW", [2]string{"Channel Reader"}, [2]string{"JavaScript Writer", `<script>
			var db = DatabaseConnectionFactory.createDatabaseConnection('', '` + url + `', 'ann', 'sesame');
			db.executeUpdate('{call admit(?)}', [connectorMessage.getEncodedData()]);</script>`}))
	}
	for _, c := range lines[importedChannel](p, "import", "mirth", "registry.xml", "orders.xml") {
		equal(t, "the status of "+c.Channel, c.Status, "ready")
	}
	contains(t, p.read("IMPORT.md"), "Sluice's use of Oracle has not been tested against a real server")
	p.start("--env-file", "secrets.env")
	p.write("one.txt", "7001")
	for name, address := range addresses {
		p.run("send", name, "one.txt")
		eventually(t, name+" has tried its database", func() bool { return strings.Contains(p.run("errors", "--json"), "connection refused by "+address) })
	}
}

func TestAnImportedListenerRunsOnlyWithItsPassword(t *testing.T) {
	t.Parallel()
	p, address := newProject(t, ""), freeAddress(t)
	p.mkdir("out")
	_, port, _ := strings.Cut(address, ":")
	p.write("door.xml", mirthChannel("door", "RAW",
		[2]string{"HTTP Listener", `<listenerConnectorProperties><host>127.0.0.1</host><port>` + port + `</port></listenerConnectorProperties>
			<pluginProperties><auth><authType>BASIC</authType><credentials><entry><string>desk</string><string>sesame</string></entry></credentials></auth></pluginProperties>`},
		[2]string{"JavaScript Writer", "<script>router.routeMessage('hall', connectorMessage.getEncodedData());</script>"}))
	p.write("hall.xml", mirthChannel("hall", "RAW", [2]string{"Channel Reader"}, mirthFileWriter(p.path("out"), "${message.encodedData}")))
	p.run("import", "mirth", "door.xml", "hall.xml")
	contains(t, p.run("check"), "is valid: 0 channels")
	contains(t, p.run("check", "--json"), "name its file with --env-file")
	p.write("half.env", "SECRET_FILE_GIVEN=true")
	contains(t, p.refused(1, "check", "--env-file", "half.env"), "SECRET_DOOR_PASSWORD is not set")

	p.start("--env-file", "secrets.env").source("door")
	for login, want := range map[string]int{"desk:": http.StatusUnauthorized, "desk:sesame": http.StatusOK} {
		got := must(t, func() (answer, error) { return request(http.MethodPost, "http://"+login+"@"+address, login) })
		equal(t, "the status for "+login, got.status, want)
	}
	p.awaitFile("out/all.txt", "desk:sesame")
}
