package traffic

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"

	"github.com/sluice-engine/sluice/bench/internal/mllp"
)

// A Protocol carries one message at a time over a connection. Each costs a
// goroutine and no more, to leave the processor to the contender.
type Protocol interface {
	// send returns once the other end has accepted the message.
	send(c *conn, message []byte) error
	// receive reads a message, and answers that it is accepted if take says so.
	receive(c *conn, take func(message []byte) bool) error
}

// The protocols.
var (
	HTTP Protocol = overHTTP{}
	MLLP Protocol = overMLLP{}
)

type conn struct {
	*bufio.ReadWriter
	address string       // of the listening end
	body    bytes.Buffer // the last that was read, over HTTP
	frame   []byte       // likewise, over MLLP
}

func (c *conn) readBody(body io.Reader) error {
	c.body.Reset()
	_, err := c.body.ReadFrom(body)
	return err
}

type overHTTP struct{}

func (overHTTP) send(c *conn, message []byte) error {
	fmt.Fprintf(c, "POST / HTTP/1.1\r\nHost: %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", c.address, len(message), message)
	if err := c.Flush(); err != nil {
		return err
	}
	answer, err := http.ReadResponse(c.Reader, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if err = c.readBody(answer.Body); err == nil && answer.StatusCode/100 != 2 {
		err = fmt.Errorf("the answer was %s: %s", answer.Status, &c.body)
	}
	return err
}

func (overHTTP) receive(c *conn, take func([]byte) bool) error {
	request, err := http.ReadRequest(c.Reader)
	if err != nil {
		return err
	}
	if err := c.readBody(request.Body); err != nil {
		return err
	}
	status := "200 OK"
	if !take(c.body.Bytes()) {
		status = "400 Bad Request"
	}
	fmt.Fprintf(c, "HTTP/1.1 %s\r\nContent-Length: 0\r\n\r\n", status)
	return c.Flush()
}

type overMLLP struct{}

func (overMLLP) send(c *conn, message []byte) (err error) {
	if err := mllp.Write(c.Writer, message); err != nil {
		return err
	}
	if c.frame, err = mllp.Read(c.Reader, c.frame); err == nil && !bytes.Contains(c.frame, []byte("\rMSA|AA|")) {
		err = fmt.Errorf("the answer was %q", c.frame)
	}
	return err
}

func (overMLLP) receive(c *conn, take func([]byte) bool) (err error) {
	if c.frame, err = mllp.Read(c.Reader, c.frame); err != nil {
		return err
	}
	code := "AA"
	if !take(c.frame) {
		code = "AR"
	}
	const ack = `MSH|^~\&|LAB|GENERAL|WARDS|GENERAL|20260101080000||ACK|%[1]s|P|2.5.1` + "\rMSA|%[2]s|%[1]s\r"
	return mllp.Write(c.Writer, fmt.Appendf(nil, ack, controlID(c.frame), code))
}

// controlID returns MSH-10.
func controlID(message []byte) []byte {
	var field []byte
	for range 10 {
		field, message, _ = bytes.Cut(message, []byte("|"))
	}
	return field
}
