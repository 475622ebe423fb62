package wire

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/xdg-go/scram"

	"vorodb/internal/password"
	"vorodb/internal/sqlerr"
)

const (
	plainMechanism = "SCRAM-SHA-256"
	boundMechanism = "SCRAM-SHA-256-PLUS"
)

// authenticate runs SCRAM (RFC 5802 and 7677). An unknown user goes through the same steps as a known one,
// with a salt that is as stable, and fails where a wrong password does.
func (c *Conn) authenticate(user string) error {
	credentials, known := password.Parse(c.server.backend.Verifier(user))
	if decoy := c.server.decoy(user); !known {
		credentials = decoy
	}
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return err
	}
	mechanisms, binding := []string{plainMechanism}, c.channelBinding()
	if binding.IsSupported() {
		mechanisms = []string{boundMechanism, plainMechanism}
	}
	conversation := server.NewConversationWithChannelBinding(binding)

	var first pgproto3.SASLInitialResponse
	if err := c.exchange(&pgproto3.AuthenticationSASL{AuthMechanisms: mechanisms}, &first); err != nil {
		return err
	}
	if !slices.Contains(mechanisms, first.AuthMechanism) {
		return violation("client selected an invalid SASL authentication mechanism")
	}
	challenge, err := conversation.Step(string(first.Data))
	if err != nil || (first.AuthMechanism == boundMechanism) != (first.Data[0] == 'p') {
		return violation("malformed SCRAM message")
	}
	var final pgproto3.SASLResponse
	if err := c.exchange(&pgproto3.AuthenticationSASLContinue{Data: []byte(challenge)}, &final); err != nil {
		return err
	}
	signature, err := conversation.Step(string(final.Data))
	if err != nil || !conversation.Valid() || !known {
		return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, user)
	}
	c.append((&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)}).Encode(c.out))
	c.append((&pgproto3.AuthenticationOk{}).Encode(c.out))
	return nil
}

func (c *Conn) exchange(request pgproto3.BackendMessage, reply pgproto3.FrontendMessage) error {
	c.append(request.Encode(c.out))
	if err := c.flush(); err != nil {
		return err
	}
	kind, err := c.readHeader()
	if err != nil {
		return err
	}
	if kind != 'p' {
		return violation("expected SASL response, got message type %d", kind)
	}
	return c.decode(reply.Decode)
}

// channelBinding ties the exchange to the server's certificate, if there is one whose algorithm defines a hash.
func (c *Conn) channelBinding() scram.ChannelBinding {
	if !c.Encrypted() || len(c.server.config.TLS.Certificates) != 1 || c.server.config.TLS.Certificates[0].Leaf == nil {
		return scram.ChannelBinding{}
	}
	seenByClient := tls.ConnectionState{PeerCertificates: []*x509.Certificate{c.server.config.TLS.Certificates[0].Leaf}}
	binding, _ := scram.NewTLSServerEndpointBinding(&seenByClient)
	return binding
}

// decoy returns credentials that look like a real user's, and that no password matches.
func (s *Server) decoy(user string) scram.StoredCredentials {
	mac := hmac.New(sha256.New, s.config.Secret)
	mac.Write([]byte(user))
	key := make([]byte, sha256.Size)
	return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: string(mac.Sum(nil)[:password.SaltBytes]), Iters: password.Iterations}, StoredKey: key, ServerKey: key}
}
