package builtin

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"hash/crc32"
	"slices"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/internal/types/limit"
)

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func digest(h hash.Hash, s string) string {
	h.Write(types.String(s).Bytes())
	return string(h.Sum(nil))
}

// defineDigests defines PostgreSQL's hashes, and those of the extension pgcrypto.
func defineDigests(r *Registry) {
	with := func(algorithm string, use func(func() hash.Hash) string) (string, error) {
		if newHash := hashes[strings.ToLower(algorithm)]; newHash != nil {
			return use(newHash), nil
		}
		return "", errParameter(`Cannot use "%s": No such hash algorithm`, algorithm)
	}
	for _, k := range []kind[string]{text, bytea} {
		pure1(r, "md5", k, text, func(s string) string { return hex.EncodeToString([]byte(digest(md5.New(), s))) })
		try2(r, "digest", k, text, bytea, func(s, algorithm string) (string, error) {
			return with(algorithm, func(newHash func() hash.Hash) string { return digest(newHash(), s) })
		})
		try3(r, "hmac", k, k, text, bytea, func(s, key, algorithm string) (string, error) {
			return with(algorithm, func(newHash func() hash.Hash) string { return digest(hmac.New(newHash, []byte(key)), s) })
		})
	}
	for _, name := range []string{"sha224", "sha256", "sha384", "sha512"} {
		pure1(r, name, bytea, bytea, func(s string) string { return digest(hashes[name](), s) })
	}
	try1(r, "gen_random_bytes", integer, raw(types.Bytea), func(count int) (value, error) {
		if count < 1 || count > 1024 {
			return null, sqlerr.New(sqlerr.ExternalRoutineInvocationException, "Length not in range")
		}
		random := make([]byte, count)
		_, err := rand.Read(random)
		return types.Bytes(random), err
	}).volatile()
}

func defineBytes(r *Registry) {
	pure1(r, "crc32", raw(types.Bytea), bigint, func(v value) int64 { return int64(crc32.ChecksumIEEE(v.Bytes())) })
	pure1(r, "hashtext", text, integer, func(s string) int { return int(int32(lookup3(s))) })
	pure1(r, "length", bytea, integer, byteLength)
	pure2(r, "position", bytea, bytea, integer, func(s, part string) int { return strings.Index(s, part) + 1 })
	try2(r, "get_byte", bytea, integer, integer, func(s string, i int) (int, error) {
		if i < 0 || i >= len(s) {
			return 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", i, len(s)-1)
		}
		return int(s[i]), nil
	})
	long2(r, "encode", raw(types.Bytea), text, raw(types.Text), encode)
	try2(r, "decode", text, text, raw(types.Bytea), decode)
	recode := func(s, encoding string) (string, error) {
		if name := strings.ToUpper(encoding); name != "UTF8" && name != "UTF-8" {
			return "", sqlerr.Unsupported("encoding %q", encoding)
		}
		return s, types.CheckEncoding(s)
	}
	try2(r, "convert_to", text, text.as(types.Name), bytea, recode)
	try2(r, "convert_from", bytea, text.as(types.Name), text, recode)
}

func encode(env limit.Env, v value, encoding string) (value, error) {
	const lineBytes = 57 // of base64
	var appendLine func(dst, line []byte) []byte
	switch strings.ToLower(encoding) {
	case "hex":
		appendLine = hex.AppendEncode
	case "base64":
		appendLine = func(dst, line []byte) []byte {
			return append(base64.StdEncoding.AppendEncode(dst, line), "\n"[:len(line)/lineBytes]...)
		}
	case "escape":
		appendLine = appendEscaped
	default:
		return null, errParameter(`unrecognized encoding: "%s"`, encoding)
	}
	var out []byte
	for line := range slices.Chunk(v.Bytes(), lineBytes) {
		out = appendLine(out, line)
		if err := limit.Check(env, len(out)); err != nil {
			return null, err
		}
	}
	return types.Bytes(out), nil
}

func appendEscaped(dst, b []byte) []byte {
	for _, c := range b {
		switch {
		case c == 0 || c >= 0x80:
			dst = fmt.Appendf(dst, `\%03o`, c)
		case c == '\\':
			dst = append(dst, c, c)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func decode(s, encoding string) (value, error) {
	switch strings.ToLower(encoding) {
	case "hex":
		return types.ParseHex(s)
	case "escape":
		return types.ParseEscaped(s)
	case "base64":
		b, err := base64.StdEncoding.AppendDecode(nil, slices.DeleteFunc([]byte(s), func(c byte) bool { return c == ' ' || c == '\t' }))
		if err != nil {
			return null, errParameter("invalid base64 sequence")
		}
		return types.Bytes(b), nil
	}
	return null, errParameter(`unrecognized encoding: "%s"`, encoding)
}
