package random

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	loadPoints = `CREATE TABLE points AS SELECT i AS id, ARRAY[i, -i, 0]::vector(3) AS feat FROM generate_series(1, 20000) i`
	nearest    = `SELECT id FROM points ORDER BY feat <-> '[7.1,-7.1,0]' LIMIT 1`
)

func refuses(t *testing.T, want string, args ...string) {
	t.Helper()
	if out, err := command(t, args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		t.Errorf("vorodb %s should fail with %q, and gives %v: %s", args[0], want, err, out)
	}
}

// listing returns the size and the time of each file under a folder.
func listing(t *testing.T, dir string) map[string][2]int64 {
	files := map[string][2]int64{}
	noError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			files[path] = [2]int64{info.Size(), info.ModTime().UnixNano()}
		}
		return err
	}))
	return files
}

func pageFiles(t *testing.T, data string) []string {
	return slices.Sorted(maps.Keys(listing(t, filepath.Join(data, "db", "pages"))))
}

func TestBackupIsCheckedAndServed(t *testing.T) {
	data, backup := t.TempDir(), filepath.Join(t.TempDir(), "monday")
	p := serve(t, data)
	p.connect(t, loadPoints, "CREATE INDEX ON points USING rpcl (feat)", "DELETE FROM points WHERE id = 7", "BEGIN", "DELETE FROM points")
	succeeds(t, "backup", backup, "--url", p.url)
	refuses(t, "holds a database already", "backup", backup, "--url", p.url)
	succeeds(t, "check", "--data", backup)
	noError(t, expect(t.Context(), serve(t, backup).connect(t), 8, nearest))
}

func TestTLSFlags(t *testing.T) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	noError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	noError(t, err)
	save := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "tls.pem")
		noError(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	certFile := save("CERTIFICATE", certificate)
	refuses(t, "loading the TLS certificate", "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--tls-cert", certFile, "--tls-key", certFile)
	p := serve(t, t.TempDir(), "--tls-cert", certFile, "--tls-key", save("PRIVATE KEY", private))
	p.url += "?sslmode=verify-full&channel_binding=require&sslrootcert=" + url.QueryEscape(certFile)
	noError(t, expect(t.Context(), p.connect(t), 1, "SELECT 1"))
}

func TestFolderInUseOrOfAnotherFormatIsRefused(t *testing.T) {
	data := t.TempDir()
	refusedByAll := func(want string) {
		refuses(t, want, "serve", "--data", data, "--listen", "127.0.0.1:0")
		refuses(t, want, "check", "--data", data)
	}
	p := serve(t, data)
	refusedByAll("another server")
	p.kill()

	noError(t, os.WriteFile(filepath.Join(data, "db", "FORMAT"), []byte("vorodb 2\n"), 0o600))
	before := listing(t, data)
	refusedByAll("vorodb 2")
	if after := listing(t, data); !maps.Equal(before, after) {
		t.Errorf("the folder held %v, and now holds %v", before, after)
	}
}

func TestDamageIsNamedAndAnIndexIsMended(t *testing.T) {
	data := t.TempDir()
	p := serve(t, data)
	p.connect(t, loadPoints, "VACUUM")
	ofTable := pageFiles(t, data)
	p.connect(t, "CREATE INDEX points_feat ON points USING rpcl (feat)")
	ofIndex := slices.DeleteFunc(pageFiles(t, data), func(path string) bool { return slices.Contains(ofTable, path) })

	damage := func(paths []string, sql string) {
		p.kill()
		for _, path := range paths {
			contents, err := os.ReadFile(path)
			noError(t, err)
			contents[0] ^= 1
			noError(t, os.WriteFile(path, contents, 0o600))
		}
		refuses(t, "invalid page 0 in file", "check", "--data", data)
		p = serve(t, data)
		err := expect(t.Context(), p.connect(t, "SET enable_seqscan = off"), 0, sql)
		if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != "XX001" || !strings.Contains(e.Message, "invalid page 0 in file") {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	damage(ofIndex, nearest)
	noError(t, expect(t.Context(), p.connect(t, "REINDEX INDEX points_feat", "SET enable_seqscan = off"), 7, nearest))
	damage(ofTable, "SELECT sum(id + vector_norm(feat))::int FROM points")
}
