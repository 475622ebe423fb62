package server

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"strings"

	"vorodb/internal/durable"
	"vorodb/internal/password"
)

// keepPassword writes a generated password to the pgpass file, for the server's present address only.
func (s *Server) keepPassword(generated string) error {
	host, port, _ := net.SplitHostPort(s.Address())
	rest := fmt.Sprintf(":%s:*:%s:%s\n", port, superuser, generated)
	lines := strings.ReplaceAll(host, ":", `\:`) + rest + "localhost" + rest
	if old, err := s.folder.read(passFile); err != nil || old == lines {
		return err
	}
	return durable.Replace(s.folder.fs, s.folder.path(passFile), lines)
}

// settlePassword gives the superuser the configured password, if any, and brings the pgpass file up to date.
func (s *Server) settlePassword(ctx context.Context) error {
	if wanted := s.config.Password; wanted != "" && !password.Matches(s.sql.Verifier(superuser), wanted) {
		if err := s.sql.SetSuperuserVerifier(ctx, password.Verifier(wanted)); err != nil {
			return err
		}
	}
	lines, err := s.folder.read(passFile)
	kept := strings.TrimSpace(lines[strings.LastIndexByte(lines, ':')+1:])
	if s.passFile = kept != "" && password.Matches(s.sql.Verifier(superuser), kept); !s.passFile {
		return err
	}
	return s.keepPassword(kept)
}

// PsqlLine returns a shell command that connects to the server. It holds no password.
func (s *Server) PsqlLine() string {
	host, port, _ := net.SplitHostPort(s.Address())
	line := fmt.Sprintf("psql -h %s -p %s -U %s", host, port, superuser)
	switch {
	case s.passFile: // an empty PGPASSWORD keeps one that is exported from winning over the file
		return "PGPASSWORD= PGPASSFILE=" + shellQuote(PassFile(s.config.Dir)) + " " + line
	case s.config.Password != "":
		return `PGPASSWORD="$VORODB_PASSWORD" ` + line
	}
	return line
}

var shellWord = regexp.MustCompile(`^[\w/.-]+$`)

func shellQuote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
