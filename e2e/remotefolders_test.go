package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice-engine/sluice/internal/testenv"
)

// An ftpSystem is vsftpd with the folders in and out, which Sluice reaches with TLS.
type ftpSystem struct {
	*testenv.FTPServer
	files int
}

func newFTPSystem(t *testing.T) *ftpSystem {
	s := &ftpSystem{FTPServer: testenv.VSFTPD(t)}
	s.Mkdir("in")
	s.Mkdir("out")
	return s
}

func (s *ftpSystem) login() string {
	return fmt.Sprintf("address: %q, username: %s, password: %s, tls: {ca: %q}", s.Address, s.User, s.Password, s.CA)
}

func (s *ftpSystem) source() string {
	return "{ftp: {" + s.login() + ", dir: in, poll: 20ms, stable_for: 10ms}}"
}
func (s *ftpSystem) destination() string { return "{ftp: {" + s.login() + ", dir: out}}" }

func (s *ftpSystem) put(_ context.Context, body string) error {
	s.files++
	temp := filepath.Join(s.Dir, "put.tmp")
	return errors.Join(os.WriteFile(temp, []byte(body), 0o644), os.Rename(temp, filepath.Join(s.Dir, "in", fmt.Sprintf("%06d", s.files))))
}

func (s *ftpSystem) received(t testing.TB) (bodies []string) {
	for _, path := range must(t, func() ([]string, error) { return filepath.Glob(filepath.Join(s.Dir, "out", "[^.]*")) }) {
		bodies = append(bodies, string(must(t, func() ([]byte, error) { return os.ReadFile(path) })))
	}
	return bodies
}

func (s *ftpSystem) restart(testing.TB) {
	s.Stop()
	s.Start()
}

func TestFTPOutlivesKillsAndARestart(t *testing.T) {
	t.Parallel()
	ordeal{messages: 120, kills: 4, takesOnce: true}.run(t, newFTPSystem(t))
}

// An s3System is a bucket on MinIO with the prefixes in and out.
type s3System struct {
	*testenv.MinIOServer
	bucket  testenv.Bucket
	objects int
}

func newS3System(t *testing.T, server *testenv.MinIOServer) *s3System {
	return &s3System{MinIOServer: server, bucket: server.Bucket(t, testenv.NewBucketName())}
}

func (s *s3System) login() string {
	return fmt.Sprintf("endpoint: %q, region: %s, bucket: %s, access_key: %s, secret_key: %s", s.Endpoint, s.Region, s.bucket.Name, s.AccessKey, s.SecretKey)
}

func (s *s3System) source() string {
	return "{s3: {" + s.login() + ", prefix: in, poll: 50ms, stable_for: 10ms}}"
}
func (s *s3System) destination() string { return "{s3: {" + s.login() + ", prefix: out}}" }

func (s *s3System) put(_ context.Context, body string) error {
	err := s.bucket.Put(fmt.Sprintf("in/%06d", s.objects), body)
	if err == nil {
		s.objects++
	}
	return err
}

func (s *s3System) received(t testing.TB) (bodies []string) {
	for _, name := range must(t, func() ([]string, error) { return s.bucket.Names("out/") }) {
		bodies = append(bodies, must(t, func() (string, error) { return s.bucket.Get("out/" + name) }))
	}
	return bodies
}

func (s *s3System) restart(t testing.TB) {
	s.Stop()
	s.Start(t)
}

func TestS3OutlivesKillsAndARestart(t *testing.T) {
	t.Parallel()
	ordeal{messages: 120, kills: 4, takesOnce: true}.run(t, newS3System(t, testenv.OwnMinIO(t)))
}

func TestAStreamScriptPassesEventsThroughS3TCPAndFTP(t *testing.T) {
	t.Parallel()
	s3, ftp, socket := newS3System(t, testenv.MinIO(t)), newFTPSystem(t), testenv.FreeAddress(t)
	bucket := fmt.Sprintf("endpoint='%s', aws.region='%s', bucket.name='%s', aws.access.key='%s', aws.secret.key='%s'",
		s3.Endpoint, s3.Region, s3.bucket.Name, s3.AccessKey, s3.SecretKey)
	server := fmt.Sprintf("address='%s', username='%s', password='%s'", ftp.Address, ftp.User, ftp.Password)
	p := newProject(t, "channels: {chain: {script: chain.sql}}")
	p.write("chain.sql", fmt.Sprintf(`
		CREATE SOURCE A WITH (type='s3', %[1]s, object.path='in', poll='20ms', stable_for='off') (bed string);
		CREATE SINK B WITH (type='tcp', url='tcp://%[3]s', sync='true', length_prefix='2') AS SELECT bed FROM A;
		CREATE SOURCE C WITH (type='tcp', listen='%[3]s', length_prefix='2', ack='OK') (bed string);
		CREATE SINK D WITH (type='ftp', %[2]s, dir='in', name='{{bed}}.json') AS SELECT bed FROM C;
		CREATE SOURCE E WITH (type='ftp', %[2]s, dir='in', poll='20ms', stable_for='off') (bed string);
		CREATE SINK F WITH (type='s3', %[1]s, object.path='out', name='{{bed}}.json', storage.class='standard') AS SELECT bed FROM E;`,
		bucket, server, socket))
	check(t, s3.bucket.Put("in/a.json", `{"bed": "4B"}`))
	e := p.start()
	eventually(t, "the event is in the bucket", func() bool { return e.destination("chain/F").Delivered == 1 })
	contains(t, must(t, func() (string, error) { return s3.bucket.Get("out/4B.json") }), `"bed":"4B"`)
}

func TestAScriptCopiesAFileFromFTPToS3(t *testing.T) {
	t.Parallel()
	s3, ftp := newS3System(t, testenv.MinIO(t)), newFTPSystem(t)
	check(t, ftp.put(t.Context(), "a report"))
	e := newProject(t, `
resources:
	server: {ftp: {%s, dir: in}}
	bucket: {s3: {%s, prefix: out}}
channels:
	copy:
		destinations:
			d:
				uses: [server, bucket]
				javascript: "for (const name of resources.server.list()) resources.bucket.write(name, resources.server.read(name))"`, ftp.login(), s3.login()).start()
	e.send("copy", "{}")
	e.drained("copy/d")
	equal(t, "the objects", s3.received(t), []string{"a report"})
}

func TestCheckRefusesWhatFTPAndS3CannotDo(t *testing.T) {
	t.Parallel()
	p := newProject(t, "")
	for channel, words := range map[string]string{
		"source: {s3: {@, prefix: in}}, destinations: {d: {s3: {endpoint: 'localhost:9', bucket: lab, prefix: /in/}}}": "go round for ever",
		"source: {ftp: {address: 127.0.0.1, dir: in}}, destinations: {d: {ftp: {address: '127.0.0.1:21', dir: in/}}}":  "go round for ever",
		"destinations: {d: {s3: {@, name: log, if_exists: append}}}":                                                   "S3 cannot append",
		"destinations: {d: {s3: {@, name: ../a}}}":                                                                     "cannot begin with a dot",
		"destinations: {d: {s3: {@, prefx: a}}}":                                                                       "prefix",
		"destinations: {d: {ftp: {address: 127.0.0.1, dir: a, pasword: b}}}":                                           "password",
	} {
		p.configure("channels: {a: {%s}}", strings.ReplaceAll(channel, "@", "endpoint: 'http://127.0.0.1:9', bucket: lab"))
		contains(t, p.refused(1, "check"), "sluice.yaml:", words)
	}
}
