package peer

import (
	"bufio"
	"errors"
	"io"
	"log"
	"net"

	"github.com/sluice-engine/sluice/bench/internal/mllp"
)

// relayMLLP gives each sender a connection to the receiver. It passes a message
// one way, then its acknowledgement the other, and stores nothing.
func relayMLLP(l net.Listener, receiver string) error {
	for {
		sender, err := l.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer sender.Close()
			if err := relayFrames(mllp.Buffer(sender), receiver); !errors.Is(err, io.EOF) {
				log.Print(err)
			}
		}()
	}
}

func relayFrames(sender *bufio.ReadWriter, receiver string) error {
	socket, err := net.Dial("tcp", receiver)
	if err != nil {
		return err
	}
	defer socket.Close()
	var frame []byte
	for from, to := sender, mllp.Buffer(socket); ; from, to = to, from {
		if frame, err = mllp.Read(from.Reader, frame); err != nil {
			return err
		}
		if err := mllp.Write(to.Writer, frame); err != nil {
			return err
		}
	}
}
