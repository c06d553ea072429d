package node

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/sluice-engine/sluice/internal/connector/connectortest"
)

func TestOnlyTheProxysWordNamesThePeer(t *testing.T) {
	const proxy = "192.0.2.1:1234"
	for _, c := range []struct {
		forwarded []string
		want      string
	}{
		{nil, proxy},
		{[]string{"192.0.2.7"}, "192.0.2.7:0"},
		{[]string{"192.0.2.66", "192.0.2.67, 2001:db8::7"}, "[2001:db8::7]:0"},
		{[]string{"192.0.2.7:4000"}, "192.0.2.7:4000"},
		{[]string{"192.0.2.66, unknown"}, proxy},
	} {
		r, got := httptest.NewRequest(http.MethodGet, "/", nil), ""
		r.RemoteAddr, r.Header["X-Forwarded-For"] = proxy, c.forwarded
		behindProxy(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got = r.RemoteAddr })).ServeHTTP(httptest.NewRecorder(), r)
		if got != c.want {
			t.Errorf("%q gave %s, want %s", c.forwarded, got, c.want)
		}
	}
}

func TestTheAdminURLFitsTheCertificate(t *testing.T) {
	secured, err := connectortest.NewCerts(t).MutualServer().Config()
	connectortest.Must(t, err)
	for ip, want := range map[string]string{"0.0.0.0": "https://127.0.0.1:7070", "::1": "https://[::1]:7070", "192.0.2.1": "https://localhost:7070"} {
		if got := adminURL(&net.TCPAddr{IP: net.ParseIP(ip), Port: 7070}, secured); got != want {
			t.Errorf("%s gave %s, want %s", ip, got, want)
		}
	}
}
