package wire

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"reflect"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/jackc/pgx/v5/pgconn"
)

func TestStartupRefusals(t *testing.T) {
	f := serve(t, Config{AuthTimeout: 300 * time.Millisecond})
	initial := func(mechanism, data string) message {
		return &pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(data)}
	}
	for _, e := range []struct {
		name string
		send []message
		want string
	}{
		{"silence", nil, "FATAL:57014 EOF"},
		{"silence after the greeting", []message{hello("alice")}, "SASL FATAL:57014 EOF"},
		{"huge packet", []message{raw("\x7f\xff\xff\xff")}, "FATAL:08P01 EOF"},
		{"tiny packet", []message{raw("\x00\x00\x00\x04")}, "FATAL:08P01 EOF"},
		{"no terminator", []message{raw("\x00\x00\x00\x08\x00\x03\x00\x00")}, "FATAL:08P01 EOF"},
		{"protocol 2", []message{&pgproto3.StartupMessage{ProtocolVersion: 2 << 16}}, "FATAL:0A000 EOF"},
		{"no user", []message{hello("")}, "FATAL:28000 EOF"},
		{"query in place of a password", []message{hello("alice"), query("x")}, "SASL FATAL:08P01 EOF"},
		{"huge password message", []message{hello("alice"), raw("p\x00\x01\x00\x00")}, "SASL FATAL:08P01 EOF"},
		{"mechanism not offered", []message{hello("alice"), initial(boundMechanism, "n,,n=,r=x")}, "SASL FATAL:08P01 EOF"},
		{"empty first message", []message{hello("alice"), initial(plainMechanism, "")}, "SASL FATAL:08P01 EOF"},
	} {
		t.Run(e.name, func(t *testing.T) {
			c := f.dial()
			c.t = t
			c.talk(e.want, e.send...)
		})
	}
}

func TestUnknownUserLooksLikeWrongPassword(t *testing.T) {
	f := serve(t, Config{Secret: []byte("private")})
	challenge := func(user string) string {
		c := f.dial()
		defer c.expect("FATAL:28P01 EOF")
		return c.authenticate(user, "wrong")
	}
	known, unknown := challenge("alice"), challenge("bob")
	if len(known) != len(unknown) || unknown != challenge("bob") || unknown == challenge("carol") {
		t.Errorf("challenges give the user away: %q and %q", known, unknown)
	}
}

func TestNewerProtocolIsNegotiatedDown(t *testing.T) {
	c := serve(t, Config{}).dial()
	c.send(&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{},
		&pgproto3.StartupMessage{ProtocolVersion: 3<<16 | 2, Parameters: map[string]string{"user": "alice", "_pq_.x": "1"}})
	want := "NNv\x00\x00\x00\x13\x00\x03\x00\x00\x00\x00\x00\x01_pq_.x\x00"
	got := make([]byte, len(want))
	if _, err := io.ReadFull(c, got); err != nil || string(got) != want {
		t.Fatalf("got %q, %v", got, err)
	}
	c.expect("SASL")
}

func TestConnectionLimit(t *testing.T) {
	f := serve(t, Config{MaxConnections: 1})
	first, second := f.login(), f.dial()
	second.authenticate("alice", "secret")
	second.expect("SASLFinal AuthenticationOk FATAL:53300 EOF")
	first.talk("EOF", &pgproto3.Terminate{})
	f.login()
}

func TestStartupSettings(t *testing.T) {
	f := serve(t, Config{})
	conn, err := pgconn.Connect(t.Context(), "postgres://alice:secret@"+f.address+`?options=-c%20a.b%3D1%20--search-path%3Dx,\%20y&TimeZone=UTC`)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	want := Startup{User: "alice", Database: "alice", Settings: [][2]string{{"a.b", "1"}, {"search_path", "x, y"}, {"TimeZone", "UTC"}}}
	if got := <-f.startup; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// farListener makes its loopback clients seem to be on another machine.
type (
	farListener struct{ net.Listener }
	farConn     struct{ net.Conn }
)

func (l farListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return farConn{conn}, err
}

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func selfSigned(t *testing.T) *tls.Config {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	leaf, _ := x509.ParseCertificate(der)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}}
}

func TestTLS(t *testing.T) {
	far := func(l net.Listener) net.Listener { return farListener{l} }
	strict := serveThrough(t, Config{TLS: selfSigned(t)}, far)
	for _, e := range []struct {
		server         *fixture
		options, state string
	}{
		{strict, "sslmode=require&channel_binding=require", ""},
		{strict, "sslmode=require&channel_binding=disable", ""},
		{strict, "sslmode=disable", "28000"},
		{serveThrough(t, Config{}, far), "sslmode=prefer", "28000"},
		{serveThrough(t, Config{AllowPlaintext: true}, far), "sslmode=prefer", ""},
	} {
		var state string
		conn, err := pgconn.Connect(t.Context(), "postgres://alice:secret@"+e.server.address+"?"+e.options)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			state, err = refusal.Code, nil
		} else if err == nil {
			err = errors.Join(conn.Exec(t.Context(), "x").Close(), conn.Close(t.Context()))
		}
		if err != nil || state != e.state {
			t.Errorf("%s: got %q, %v; want %q", e.options, state, err, e.state)
		}
	}
	strict.dial().talk("FATAL:08P01 EOF", &pgproto3.SSLRequest{}, hello("alice"))
}
