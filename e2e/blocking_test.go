package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/sluice-engine/sluice/internal/message"
	"github.com/sluice-engine/sluice/internal/ops"
)

func TestInOrderBlocksThroughARestartAndResumesInOrder(t *testing.T) {
	t.Parallel()
	rows := []struct {
		verb  string
		flags []string
		want  []int
		gate  *tollgate
		head  message.ID
	}{
		{verb: "edit", flags: []string{"--file", "corrected.hl7"}, want: []int{1, 2, 20, 3, 4, 5, 6}},
		{verb: "cancel", want: []int{1, 2, 3, 4, 5, 6}},
		{verb: "move", flags: []string{"--to", "parked"}, want: []int{1, 2, 3, 4, 5, 6}},
		{verb: "retry", want: []int{1, 2, 2, 3, 4, 5, 6}},
	}
	config := "queues: {parked: {mode: fifo}}\nchannels:"
	for i, row := range rows {
		channel, g := tollgateChannel(t, row.verb, "queue: {mode: in_order}")
		config, rows[i].gate = config+channel, g
	}
	p := newProject(t, "%s", config)
	p.write("corrected.hl7", admission(20, "P1"))
	e := p.start()
	p.run("queue", "stop", "parked")
	for i, row := range rows {
		row.gate.turnAway(http.StatusBadRequest, 2)
		rows[i].head = e.admitRange(row.verb, 1, 5) + 1
		e.queueBlocks(row.verb + "/lab")
		row.gate.accept()
	}
	e.kill()
	e = p.start()

	for _, row := range rows {
		queue, head := row.verb+"/lab", idText(row.head)
		e.admitRange(row.verb, 6, 6)
		q := e.queue(queue)
		equal(t, queue+" after the restart", []message.ID{q.BlockedBy, message.ID(q.Backlog)}, []message.ID{row.head, 4})
		equal(t, "what waits behind it", e.show(row.head+1).State, message.Suspended)
		contains(t, p.refused(1, "queue", "start", queue), "blocked by delivery "+head)

		p.run(slices.Concat([]string{row.verb, head}, row.flags)...)
		equal(t, "after "+row.verb+" alone", e.queue(queue).State, message.Blocked)
		equal(t, "sent before the start", row.gate.numbers(), []int{1, 2})
		p.run("queue", "start", queue)
		e.queueEmpties(queue)
		equal(t, "after "+row.verb, row.gate.numbers(), row.want)
		equal(t, "most at once", row.gate.most(), 1)
	}
	p.run("queue", "start", "parked")
	e.await(rows[2].head, message.Delivered)

	for _, row := range rows {
		queue, before := row.verb+"/lab", len(row.gate.all())
		row.gate.turnAway(http.StatusBadRequest, 2)
		head := e.admitRange(row.verb, 1, 6) + 1
		e.queueBlocks(queue)
		row.gate.accept()
		p.run("queue", "stop", "parked")
		p.run(slices.Concat([]string{row.verb, idText(head), "--start"}, row.flags)...)
		e.queueEmpties(queue)
		equal(t, "after "+row.verb+" --start", row.gate.numbers()[before:], row.want)
	}
}

func TestScriptFailureBlocksInItsTurn(t *testing.T) {
	t.Parallel()
	p, g := labProject(t, `queue: {mode: in_order}, transform: 'if (msg.get("MSH-10") == "3") throw "no code"; msg.set("PID-3.1", "old")'`)
	e := p.start()
	g.hold()
	third := e.admitRange("wards", 1, 4) + 2
	g.awaitHeld(1)
	equal(t, "its state", e.show(third).State, message.Failed)
	equal(t, "the queue before its turn", e.queue("wards/lab").State, message.Running)
	g.open()
	equal(t, "the blocker", e.queueBlocks("wards/lab").BlockedBy, third)

	contains(t, p.refused(1, "retry", idText(third), "--start"), "failed again", "no code")
	contains(t, p.refused(1, "move", idText(third), "--to", "wards/lab", "--start"), "failed again")
	p.write("corrected.hl7", admission(3, "P2"))
	contains(t, p.refused(1, "edit", idText(third), "--file", "corrected.hl7", "--start"), "is corrected", "no code")
	equal(t, "sent while the script fails", g.numbers(), []int{1, 2})

	p.configureLab(g, `queue: {mode: in_order}, transform: 'msg.set("PID-3.1", "new" + msg.get("PID-3.1"))'`)
	p.run("reload")
	p.run("retry", idText(third), "--start")
	e.queueEmpties("wards/lab")
	equal(t, "the order", g.numbers(), numbered(1, 4))
	equal(t, "the correction went through the script", g.all()[2].patient, "newP2")
}

func TestOrderByBlocksOnlyTheFailedLine(t *testing.T) {
	t.Parallel()
	p, g := labProject(t, "queue: {mode: in_order, order_by: PID-3.1}")
	g.turnAway(http.StatusBadRequest, 1, 2, 3)
	e := p.start()
	// Messages that lack the value share a line.
	first := e.admitPatients("wards", 1, 16, func(n int) string { return []string{"A", "B", "", "C"}[(n-1)%4] })
	e.queueComesTo("wards/lab", "has only blocked lines", func(q ops.Queue) bool { return q.BlockedLines == 3 && q.Delivered == 4 })
	e.kill()
	g.accept()

	e = p.start()
	q := e.queue("wards/lab")
	equal(t, "state", q.State, message.Running)
	equal(t, "blocked lines and backlog", []int{q.BlockedLines, q.Backlog}, []int{3, 9})
	contains(t, p.run("status"), "3 blocked lines")
	for i, step := range []struct {
		command []string
		want    []int
	}{
		{[]string{"retry"}, []int{1, 5, 9, 13}},
		{[]string{"cancel"}, []int{6, 10, 14}},
		{[]string{"edit", "--start", "--file", "corrected.hl7"}, []int{30, 7, 11, 15}},
	} {
		before := len(g.all())
		p.write("corrected.hl7", admission(30, ""))
		p.run(append(step.command, idText(first+message.ID(i)))...)
		e.await(first+message.ID(12+i), message.Delivered)
		equal(t, "after "+step.command[0], g.numbers()[before:], step.want)
	}
}
