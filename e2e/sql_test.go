package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/sluice-engine/sluice/internal/ops"
	"github.com/sluice-engine/sluice/internal/testenv"
)

func TestKillsNeitherLoseNorRepeatRows(t *testing.T) {
	t.Parallel()
	const rows, kills = 600, 5
	from := testenv.SharedPostgres(t).Database(t)
	to, copies := testenv.MariaDB(t).Database(t)
	onPostgres := func(statements string) string {
		return must(t, func() (string, error) { return testenv.SQL(from, statements) })
	}
	onPostgres(fmt.Sprintf(`CREATE TABLE orders AS SELECT id, nullif(id, 7) AS mrn, false AS sent FROM generate_series(1, %d) id`, rows))
	_, err := copies.Exec("CREATE TABLE copies (delivery int PRIMARY KEY, channel text, id int, mrn int NOT NULL)")
	check(t, err)

	p := newProject(t, `
channels:
	marked:
		source:
			sql: {url: %[1]q, page_size: 5, query: SELECT * FROM orders WHERE NOT sent, mark: "UPDATE orders SET sent = true WHERE id = :id"}
		destinations: &copy
			copy:
				sql:
					url: %[2]q
					statement: INSERT INTO copies VALUES ({{meta.id}}, {{meta.channel}}, {{$.id}}, {{$.mrn}}) ON DUPLICATE KEY UPDATE id = id
	followed:
		source:
			sql: {url: %[1]q, page_size: 5, query: SELECT * FROM orders, cursor: id}
		destinations: *copy`, from, to).volume()

	// Each kill races with the source, and so lands anywhere in its work.
	for kill := range kills {
		e := p.start()
		eventually(t, "more rows are marked", func() bool {
			marked, _ := strconv.Atoi(onPostgres("SELECT count(*) FROM orders WHERE sent"))
			return marked > kill*rows/kills
		})
		e.kill()
	}

	e := p.start()
	var want []int
	for id := 1; id <= rows; id++ {
		if id != 7 {
			want = append(want, id)
		}
	}
	for _, channel := range []string{"marked", "followed"} {
		var got []int
		eventually(t, "the last row is copied", func() bool {
			var ids []byte
			check(t, copies.QueryRow("SELECT COALESCE(JSON_ARRAYAGG(id ORDER BY delivery), '[]') FROM copies WHERE channel = ?", channel).Scan(&ids))
			check(t, json.Unmarshal(ids, &got))
			return slices.Contains(got, rows)
		})
		e.drained(channel + "/copy")
		equal(t, "rows by "+channel, got, want)
	}
	equal(t, "deliveries", len(lines[ops.Delivery](p, "list", "--limit", "10000")), 2*rows)
	equal(t, "refusals", len(lines[ops.Delivery](p, "list", "--state", "failed")), 2)
	contains(t, p.run("errors"), "lacks a required value")
	lacks(t, e.output.String()+p.run("status")+p.run("explain", "marked/copy"), testenv.MariaDB(t).Password)
}
