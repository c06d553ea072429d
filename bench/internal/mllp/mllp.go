// Package mllp is just enough of HL7's framing for the senders, the receiver and
// the plain relay. It shares no code with the product that it measures.
package mllp

import (
	"bufio"
	"bytes"
	"errors"
	"net"
)

const (
	start = "\x0b"
	end   = "\x1c\r"
)

// Write sends one message.
func Write(w *bufio.Writer, message []byte) error {
	_, _ = w.WriteString(start) // Flush reports any error
	_, _ = w.Write(message)
	_, _ = w.WriteString(end)
	return w.Flush()
}

// Read reads one message into buffer's memory, and returns it.
func Read(r *bufio.Reader, buffer []byte) ([]byte, error) {
	frame, err := r.ReadSlice(end[0])
	if err != nil {
		return nil, err
	}
	message, framed := bytes.CutPrefix(frame[:len(frame)-1], []byte(start))
	buffer = append(buffer[:0], message...)
	last, err := r.ReadByte()
	if err == nil && (!framed || last != end[1]) {
		err = errors.New("a bad MLLP frame")
	}
	return buffer, err
}

// Buffer prepares a connection for Read and Write.
func Buffer(c net.Conn) *bufio.ReadWriter {
	return bufio.NewReadWriter(bufio.NewReader(c), bufio.NewWriter(c))
}
