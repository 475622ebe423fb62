package wire

import (
	"cmp"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// What a start-up packet may hold in the place of a protocol version.
const (
	cancelRequest = 1234<<16 | 5678
	tlsRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

// start takes a connection from its first byte to its first ReadyForQuery.
func (c *Conn) start() error {
	c.setReadDeadline(time.Now().Add(c.server.config.AuthTimeout))
	startup, err := c.negotiate()
	if err == nil {
		err = c.authenticate(startup.User)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return sqlerr.New(sqlerr.QueryCanceled, "canceling authentication due to timeout")
	}
	if err != nil {
		return err
	}
	c.setReadDeadline(time.Time{})
	if err := c.server.admit(c); err != nil {
		return err
	}
	session, err := c.server.backend.Open(c, startup)
	if err != nil {
		return err
	}
	c.session = session
	c.cancellable.Store(&session)
	c.append((&pgproto3.BackendKeyData{ProcessID: c.id, SecretKey: c.cancelKey[:]}).Encode(c.out))
	c.ready()
	return nil
}

// negotiate reads start-up packets until one asks for a session.
func (c *Conn) negotiate() (Startup, error) {
	var asked []uint32
	for {
		code, body, err := c.readStartupPacket()
		switch {
		case err != nil:
			return Startup{}, err
		case code == cancelRequest:
			if len(body) >= 4 {
				c.server.cancel(binary.BigEndian.Uint32(body), body[4:])
			}
			return Startup{}, errClientLeft
		case (code == tlsRequest || code == gssRequest) && !slices.Contains(asked, code) && !c.Encrypted():
			asked = append(asked, code)
			if err := c.answerEncryption(code == tlsRequest && c.server.config.TLS != nil); err != nil {
				return Startup{}, err
			}
		case code>>16 != 3:
			return Startup{}, sqlerr.New(sqlerr.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.0", code>>16, code&0xffff)
		case !c.Encrypted() && !c.server.config.AllowPlaintext && !isLocal(c.RemoteAddr()):
			return Startup{}, sqlerr.New(sqlerr.InvalidAuthorizationSpecification, "connections from other machines must use TLS").
				WithHint("Start the server with --tls-cert and --tls-key, and connect with sslmode=require or stricter.")
		default:
			startup, unknown, err := parseStartup(string(body))
			if code&0xffff != 0 || len(unknown) > 0 {
				c.append((&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: unknown}).Encode(c.out))
			}
			return startup, err
		}
	}
}

func (c *Conn) readStartupPacket() (code uint32, body []byte, err error) {
	header, err := c.in.Peek(4)
	if err != nil {
		return 0, nil, err
	}
	if c.unread = int(int32(binary.BigEndian.Uint32(header))); c.unread < 8 {
		return 0, nil, violation("invalid length of startup packet")
	}
	packet, err := c.readBody()
	if err != nil {
		return 0, nil, err
	}
	return binary.BigEndian.Uint32(packet[4:]), packet[8:], nil
}

func (c *Conn) answerEncryption(accept bool) error {
	if !accept {
		c.out = append(c.out, 'N')
		return c.flush()
	}
	if c.in.Buffered() > 0 { // anybody on the path could have put it there
		return violation("received unencrypted data after SSL request")
	}
	c.out = append(c.out, 'S')
	if err := c.flush(); err != nil {
		return err
	}
	stream := tls.Server(c.socket, c.server.config.TLS)
	c.stream = stream
	if err := stream.Handshake(); err != nil {
		return violation("could not accept SSL connection: %w", err)
	}
	return nil
}

// isLocal reports whether traffic with a peer stays on this machine.
func isLocal(peer net.Addr) bool {
	tcp, ok := peer.(*net.TCPAddr)
	return !ok || tcp.IP.IsLoopback()
}

// parseStartup reads a start-up packet's names and values, and also returns the protocol extensions that it asks for.
func parseStartup(body string) (startup Startup, extensions []string, err error) {
	if err := types.CheckEncoding(strings.ReplaceAll(body, "\x00", " ")); err != nil {
		return Startup{}, nil, err
	}
	// Each name and value ends with a zero byte, and one more ends the list.
	words := strings.Split(body, "\x00")
	if len(words)%2 != 0 || words[len(words)-1]+words[len(words)-2] != "" {
		return Startup{}, nil, violation("invalid startup packet layout: expected terminator as last byte")
	}
	for pair := range slices.Chunk(words[:len(words)-2], 2) {
		switch name, value := pair[0], pair[1]; {
		case name == "user":
			startup.User = value
		case name == "database":
			startup.Database = value
		case name == "replication":
			startup.Replication = !slices.Contains([]string{"false", "off", "no", "0"}, value)
		case name == "options":
			options, err := parseOptions(value)
			if err != nil {
				return Startup{}, nil, err
			}
			startup.Settings = append(options, startup.Settings...)
		case strings.HasPrefix(name, "_pq_."):
			extensions = append(extensions, name)
		default:
			startup.Settings = append(startup.Settings, [2]string{name, value})
		}
	}
	if startup.User == "" {
		return Startup{}, nil, sqlerr.New(sqlerr.InvalidAuthorizationSpecification, "no PostgreSQL user name specified in startup packet")
	}
	startup.Database = cmp.Or(startup.Database, startup.User)
	return startup, extensions, nil
}

var (
	option = regexp.MustCompile(`^(?:-c\s*|--)([^\s=]+)=((?:\\.|[^\s\\])*)\s*`)
	escape = regexp.MustCompile(`\\(.)`)
)

// parseOptions reads PGOPTIONS: "-c name=value" or "--name=value", any number of times.
func parseOptions(text string) (settings [][2]string, err error) {
	for text = strings.TrimSpace(text); text != ""; {
		m := option.FindStringSubmatch(text)
		if m == nil {
			return nil, sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", strings.Fields(text)[0])
		}
		settings = append(settings, [2]string{strings.ReplaceAll(m[1], "-", "_"), escape.ReplaceAllString(m[2], "$1")})
		text = text[len(m[0]):]
	}
	return settings, nil
}
