package exec

import (
	"context"
	"math/rand/v2"
	"strings"
	"time"

	"vorodb/exec/run"
	"vorodb/exec/syscat"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner"
	"vorodb/planner/bind"
)

// This file holds what the planner, the operators and SQL's functions ask of a session.

func (s *Session) catalog() *catalog.Catalog {
	if s.tx.Tx == nil {
		return s.server.engine.Catalog()
	}
	return s.tx.Catalog()
}

// Scope returns the catalog as the session sees it.
func (s *Session) Scope() catalog.Scope {
	return catalog.Scope{Catalog: s.catalog(), DB: s.database, User: s.user(), SearchPath: s.settings.SearchPath, TempSchema: s.tempSchema}
}

// Transaction returns the running transaction.
func (s *Session) Transaction() *engine.Tx { return s.tx.Tx }

// BindEnv returns what names are resolved in.
func (s *Session) BindEnv() bind.Env {
	return bind.Env{Scope: s.Scope(), Functions: s.server.functions, Session: s}
}

// planEnv returns the environment for a statement that will run on a snapshot, which is nil if it reads no data.
func (s *Session) planEnv(snapshot *engine.Snapshot) planner.Env {
	env := planner.Env{Env: s.BindEnv(), Settings: s.settings.Planner}
	if snapshot != nil {
		env.Catalog, env.Statistics = snapshot.Catalog(), run.Statistics{Snapshot: snapshot, VirtualRows: syscat.EstimateRows}
	}
	return env
}

func (s *Session) runEnv(analyze bool) run.Env {
	return run.Env{Session: s, Stopped: &s.activity.stopped, Virtual: syscat.Scan, Extend: s.writes.Extend, Analyze: analyze}
}

// Context returns the running statement's context.
func (s *Session) Context() context.Context { return s.activity.ctx }

// Interrupted returns an error once the statement is cancelled or has timed out.
func (s *Session) Interrupted() error {
	if s.activity.ctx.Err() == nil {
		return nil
	}
	return context.Cause(s.activity.ctx)
}

// Location returns the session's time zone.
func (s *Session) Location() *time.Location { return s.settings.TimeZone }

// ISOIntervals reports whether IntervalStyle is iso_8601.
func (s *Session) ISOIntervals() bool { return s.settings.ISOIntervals }

// TransactionTime returns when the transaction began.
func (s *Session) TransactionTime() time.Time { return s.activity.txStart }

// StatementTime returns when the client's current command arrived.
func (s *Session) StatementTime() time.Time { return s.activity.queryStart }

// Random returns the session's source of random numbers.
func (s *Session) Random() *rand.PCG { return s.random }

// ObjectOID finds the object that a value of a reg* type names.
func (s *Session) ObjectOID(t types.Type, name string) (types.OID, error) {
	return syscat.ObjectOID(s.BindEnv(), t, name)
}

// ObjectName prints an object as a reg* type does.
func (s *Session) ObjectName(t types.Type, oid types.OID) string {
	return syscat.ObjectName(s.BindEnv(), t, oid)
}

// Notice sends the client a notice, or a warning if its SQLSTATE is of that class.
func (s *Session) Notice(notice *sqlerr.Error) {
	if strings.HasPrefix(string(notice.Code), "01") {
		s.Warn(notice)
	} else if s.settings.Notices {
		s.conn.Notice("NOTICE", notice)
	}
}

// Warn sends the client a warning.
func (s *Session) Warn(warning *sqlerr.Error) {
	if s.settings.Warnings {
		s.conn.Notice("WARNING", warning)
	}
}
