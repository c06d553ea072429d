package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/testenv"
)

func TestSFTPOutlivesKillsAndAnOutage(t *testing.T) {
	t.Parallel()
	const messages, rounds = 600, 3
	sshd := testenv.SSHD(t)
	var sent []string
	for n := range messages {
		sent = append(sent, admission(n, "7001"))
	}
	check(t, os.WriteFile(filepath.Join(sshd.Dir, "night.txt"), []byte(strings.Join(sent, "")), 0o644))
	p := newProject(t, `
channels:
	night:
		format: hl7
		source:
			sftp: {address: %[1]q, username: %[2]q, private_key: %[3]q, host_key: %[4]q, dir: %[5]q, pattern: "*.txt", poll: 20ms, stable_for: off}
		destinations:
			split:
				sftp: {address: %[1]q, username: %[2]q, private_key: %[3]q, host_key: %[4]q, dir: %[5]q}`,
		sshd.Address, sshd.User, sshd.PrivateKey, sshd.HostKeys[0], sshd.Dir).volume()
	files := func(pattern string) []string {
		return must(t, func() ([]string, error) { return filepath.Glob(filepath.Join(sshd.Dir, pattern)) })
	}

	for round := range rounds {
		e := p.start()
		eventually(t, "more files are written", func() bool { return len(files("*.hl7")) > round*messages/rounds })
		e.kill()
	}
	sshd.Stop()
	e := p.start()
	e.awaitOutput("connection refused by " + sshd.Address)
	sshd.Start()
	eventually(t, "the file has moved", func() bool { return len(files("done/night.txt")) == 1 })
	e.drained("night/split")

	var got []string
	for _, path := range files("*.hl7") {
		got = append(got, string(must(t, func() ([]byte, error) { return os.ReadFile(path) })))
	}
	equal(t, "the files, by name", got, sent)
}
