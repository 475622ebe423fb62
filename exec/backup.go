package exec

import (
	"bufio"
	"io"
	"strings"

	"vorodb/internal/sqlerr"
	"vorodb/wire"
)

// BackupCommand is the one query of a replication connection. Its answer is a COPY of a tar archive of the engine's folder.
const BackupCommand = "VORODB_BACKUP"

func (s *Session) backup(query string) error {
	if !strings.EqualFold(strings.Trim(query, " ;\n"), BackupCommand) {
		return sqlerr.Unsupported("replication").WithHint("Use vorodb backup to copy a running server.")
	}
	s.server.log.Info("backup", "pid", s.id, "client", s.conn.RemoteAddr().String())
	err := s.conn.CopyOut(true, 0, func(data io.Writer) error {
		buffered := bufio.NewWriterSize(data, 64<<10)
		if err := s.server.engine.Backup(s.Context(), buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
	if err == nil {
		s.conn.Complete(BackupCommand, wire.NoCount)
	}
	return err
}
