package wire

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgproto3/v2"
)

var (
	parse    = &pgproto3.Parse{Query: "echo"}
	bind     = &pgproto3.Bind{Parameters: [][]byte{[]byte("a"), nil, {}}}
	execute  = &pgproto3.Execute{}
	syncing  = &pgproto3.Sync{}
	flushing = &pgproto3.Flush{}
)

func data(text string) message { return &pgproto3.CopyData{Data: []byte(text)} }

var exchanges = []struct {
	name string
	send []message
	want string
}{
	{"query", []message{query("four")}, "DONE:4 Ready"},
	{"empty query", []message{query("")}, "EmptyQueryResponse Ready"},
	{"error with a zero byte", []message{query("fail")}, "ERROR:22012 Ready"},
	{"bad encoding", []message{query("\xff")}, "ERROR:22021 Ready"},
	{"long query", []message{query(strings.Repeat("x", 900_000))}, "DONE:900000 Ready"},
	{"query over the limit", []message{query(strings.Repeat("x", 1<<20))}, "ERROR:54000 Ready"},
	{"extended", []message{parse, &pgproto3.Describe{ObjectType: 'S'}, bind, &pgproto3.Describe{ObjectType: 'P'}, execute, &pgproto3.Close{ObjectType: 'P'}, syncing},
		`ParseComplete ParameterDescription NoData BindComplete RowDescription "a" NULL "" SELECT CloseComplete Ready`},
	{"row limit", []message{parse, bind, &pgproto3.Execute{MaxRows: 2}, execute, syncing}, `ParseComplete BindComplete "a" NULL PortalSuspended "" SELECT Ready`},
	{"flush", []message{parse, flushing}, "ParseComplete"},
	{"error skips to sync", []message{parse, &pgproto3.Parse{Query: "fail"}, bind, query("skipped"), execute, syncing}, "ParseComplete ERROR:42601 Ready"},
	{"too many formats", []message{&pgproto3.Bind{ParameterFormatCodes: []int16{0, 0}}, syncing}, "ERROR:08P01 Ready"},
	{"unknown format", []message{&pgproto3.Bind{ResultFormatCodes: []int16{2}}, syncing}, "ERROR:22023 Ready"},
	{"unknown object", []message{&pgproto3.Describe{ObjectType: 'x'}, syncing}, "ERROR:08P01 Ready"},
	{"cut message", []message{raw("B\x00\x00\x00\x05x"), syncing}, "ERROR:08P01 Ready"},
	{"function call", []message{&pgproto3.FunctionCall{}}, "ERROR:0A000 Ready"},
	{"copy in", []message{query("in"), data("ab"), data(""), syncing, flushing, data("c"), &pgproto3.CopyDone{}}, "CopyInResponse DONE:3 Ready"},
	{"copy data has no limit", []message{query("in"), data(strings.Repeat("x", 3<<20)), &pgproto3.CopyDone{}}, "CopyInResponse DONE:1048576 Ready"},
	{"copy refused", []message{query("in"), data("bad" + strings.Repeat("x", 2<<20)), data("more"), &pgproto3.CopyDone{}}, "CopyInResponse ERROR:22P04 Ready"},
	{"copy failed by the client", []message{query("in"), data("a"), &pgproto3.CopyFail{Message: "no"}}, "CopyInResponse ERROR:57014 Ready"},
	{"copy out", []message{query("out")}, "CopyOutResponse CopyData CopyDone DONE:3 Ready"},
}

func TestConnectionGoesOn(t *testing.T) {
	f := serve(t, Config{MaxMessage: 1 << 20})
	for _, e := range exchanges {
		t.Run(e.name, func(t *testing.T) {
			c := f.login()
			c.t = t
			c.talk(e.want, e.send...)
			c.talk("DONE:2 Ready", query("on"))
		})
	}
	if held := f.server.messageBytes.Load(); held != 0 {
		t.Errorf("%d bytes of messages are still charged", held)
	}
}

func TestErrorArrivesWithoutSync(t *testing.T) {
	serve(t, Config{}).login().talk("ERROR:42601", &pgproto3.Parse{Query: "fail"}, flushing)
}

func TestConnectionEnds(t *testing.T) {
	f := serve(t, Config{StallTimeout: 200 * time.Millisecond})
	bystander := f.login()
	for _, e := range []struct {
		name string
		send []message
		want string
	}{
		{"terminate", []message{&pgproto3.Terminate{}}, "EOF"},
		{"unknown message", []message{raw("?\x00\x00\x00\x04")}, "FATAL:08P01 EOF"},
		{"negative length", []message{raw("Q\xff\xff\xff\xff")}, "FATAL:08P01 EOF"},
		{"query within a copy", []message{query("in"), query("x")}, "CopyInResponse FATAL:08P01 EOF"},
		{"panic", []message{query("panic")}, "FATAL:XX000 EOF"},
		{"idle limit", []message{query("impatient")}, "DONE:9 Ready FATAL:57P05 EOF"},
		{"stall in a header", []message{raw("Q\x00")}, "FATAL:08006 EOF"},
		{"stall in a body", []message{raw("Q\x00\x10\x00\x00half")}, "FATAL:08006 EOF"},
		{"stall in a copy", []message{query("in")}, "CopyInResponse FATAL:08006 EOF"},
		{"reply not read", []message{query("flood")}, ""},
	} {
		t.Run(e.name, func(t *testing.T) {
			c := f.login()
			c.t = t
			c.talk(e.want, e.send...)
			f.awaitClose()
		})
	}
	bystander.talk("DONE:4 Ready", query("idle"))
}

func TestCancel(t *testing.T) {
	f := serve(t, Config{})
	cancel := func(key pgproto3.BackendKeyData) {
		f.dial().talk("EOF", &pgproto3.CancelRequest{ProcessID: key.ProcessID, SecretKey: key.SecretKey})
	}
	c := f.login()
	c.talk("CopyInResponse", query("in"))
	cancel(pgproto3.BackendKeyData{ProcessID: c.key.ProcessID, SecretKey: c.key.SecretKey + 1})
	c.talk("DONE:0 Ready", &pgproto3.CopyDone{})

	c.talk("NoticeResponse", query("wait"))
	cancel(c.key)
	c.expect("ERROR:57014 Ready")

	c = f.login()
	c.talk("CopyInResponse", query("in"), raw("d\x00\x00\x00\x08ha"))
	cancel(c.key)
	c.expect("ERROR:57014 Ready")
	c.talk("DONE:2 Ready", raw("lf"), &pgproto3.CopyDone{}, query("on"))
}

func TestCloseEndsSessions(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{toy: &toy{closed: make(chan struct{}, 2)}, t: t, address: listener.Addr().String()}
	server := Serve(listener, f.toy, Config{})
	idle, busy := f.login(), f.login()
	busy.talk("NoticeResponse", query("wait"))
	server.Close(ErrTerminated)
	if len(f.closed) != 2 {
		t.Errorf("%d of 2 sessions are closed", len(f.closed))
	}
	idle.expect("FATAL:57P01 EOF")
	busy.expect("FATAL:57P01 EOF")
}

// scripted is a socket that delivers fixed bytes and discards the replies.
type scripted struct {
	net.Conn
	input io.Reader
}

func (s scripted) Read(p []byte) (int, error)  { return s.input.Read(p) }
func (s scripted) Write(p []byte) (int, error) { return len(p), nil }

// FuzzMessages feeds a connection any bytes, before or after authentication. It must neither panic nor hang.
func FuzzMessages(f *testing.F) {
	for _, e := range exchanges {
		if input := encode(e.send...); len(input) < 1000 {
			f.Add(true, string(input))
		}
	}
	f.Add(false, string(encode(&pgproto3.SSLRequest{}, hello("alice"),
		&pgproto3.SASLInitialResponse{AuthMechanism: plainMechanism, Data: []byte("n,,n=,r=abc")}, &pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")})))
	f.Add(false, string(encode(&pgproto3.CancelRequest{})))
	server := serve(f, Config{}).server
	f.Fuzz(func(t *testing.T, authenticated bool, input string) {
		if strings.Contains(input, "panic") || strings.Contains(input, "wait") || strings.Contains(input, "flood") {
			t.Skip("the toy session would do as it is told")
		}
		pipe, _ := net.Pipe()
		c := newConn(server, scripted{pipe, strings.NewReader(input)})
		if !authenticated {
			if c.start() == nil {
				t.Fatal("authenticated without the password")
			}
			return
		}
		c.session, _ = server.backend.Open(c, Startup{})
		if c.loop() == nil {
			t.Fatal("the connection ended for no reason")
		}
	})
}
