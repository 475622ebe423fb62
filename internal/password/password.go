// Package password makes and reads SCRAM-SHA-256 verifiers, in PostgreSQL's notation:
//
//	SCRAM-SHA-256$iterations:salt$storedKey:serverKey
package password

import (
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/xdg-go/scram"
)

// The strength of a new verifier, as in PostgreSQL.
const (
	Iterations = 4096
	SaltBytes  = 16
)

// Verifier returns a verifier of the password, with a new salt.
func Verifier(password string) string {
	salt := make([]byte, SaltBytes)
	rand.Read(salt)
	keys := derive(password, scram.KeyFactors{Salt: string(salt), Iters: Iterations})
	encode := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", Iterations, encode(salt), encode(keys.StoredKey), encode(keys.ServerKey))
}

// Matches reports whether the verifier is one of the password.
func Matches(verifier, password string) bool {
	keys, ok := Parse(verifier)
	return ok && hmac.Equal(keys.StoredKey, derive(password, keys.KeyFactors).StoredKey)
}

var syntax = regexp.MustCompile(`^SCRAM-SHA-256\$([1-9]\d{0,6}):([^$]+)\$([^:]+):(.+)$`)

// Parse reads a verifier, and reports whether it is one.
func Parse(verifier string) (scram.StoredCredentials, bool) {
	m := syntax.FindStringSubmatch(verifier)
	if m == nil {
		return scram.StoredCredentials{}, false
	}
	iterations, _ := strconv.Atoi(m[1])
	salt, err1 := base64.StdEncoding.DecodeString(m[2])
	storedKey, err2 := base64.StdEncoding.DecodeString(m[3])
	serverKey, err3 := base64.StdEncoding.DecodeString(m[4])
	factors := scram.KeyFactors{Salt: string(salt), Iters: iterations}
	return scram.StoredCredentials{KeyFactors: factors, StoredKey: storedKey, ServerKey: serverKey}, errors.Join(err1, err2, err3) == nil
}

// derive takes a password that SASLprep refuses as it is, which is what clients do.
func derive(password string, factors scram.KeyFactors) scram.StoredCredentials {
	client, err := scram.SHA256.NewClient("", password, "")
	if err != nil {
		client, _ = scram.SHA256.NewClientUnprepped("", password, "")
	}
	keys, _ := client.GetStoredCredentialsWithError(factors) // it fails only on key sizes that SHA-256 does not have
	return keys
}
