package exec

import (
	"context"
	"math"
	"slices"
	"time"

	"vorodb/exec/ddl"
	"vorodb/exec/write"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/planner"
	"vorodb/planner/bind"
	"vorodb/planner/define"
	"vorodb/planner/plan"
	"vorodb/wire"
)

// tempSchemaPrefix and a session's id name its temporary schema.
const tempSchemaPrefix = "pg_temp_"

// define runs a DDL statement.
func (p *portal) define(d *define.Statement) (err error) {
	s := p.session
	if d.OutsideTransaction != "" {
		if err := s.requireNoBlock(d.OutsideTransaction); err != nil {
			return err
		}
	}
	if err := s.refuseIfReadOnly(d.Tag); err != nil && !d.ReadOnly {
		return err
	}
	s.defined = true
	env := s.ddlEnv()
	env.Planner.Params, env.Planner.Declared = len(p.params) > 0, p.statement.params
	env.Execute = func(insert *plan.Statement) (int64, error) {
		p.snapshot = s.takeSnapshot()
		if err := p.startQuery(insert, nil); err != nil {
			return 0, err
		}
		return p.advance(1, math.MaxInt64, skip)
	}
	if p.tag, err = ddl.Run(s.Context(), env, d); err != nil || d.OutsideTransaction == "" {
		return d.Source.Locate(err)
	}
	return s.commit() // no later statement of a pipeline may undo it
}

func (s *Session) ddlEnv() ddl.Env {
	return ddl.Env{Tx: s.tx.Tx, Writes: s.writes, Planner: s.planEnv(s.snapshot), SessionUser: s.SessionUser(), Vacate: s.vacate}
}

// hasTemporary reports whether the session has a temporary schema.
func (s *Session) hasTemporary() bool { return s.defined && s.Scope().Schema(s.tempSchema) != nil }

func (s *Session) dropTemporary() error {
	if !s.hasTemporary() {
		return nil
	}
	return ddl.DropTemporary(s.Context(), s.ddlEnv())
}

// dropLeftovers drops the temporary schemas of sessions that a crash ended.
func (s *Server) dropLeftovers() error {
	ctx, session := context.Background(), s.engine.NewSession(0)
	defer session.Close()
	tx := session.Begin(engine.ReadCommitted)
	env := bind.Env{Scope: catalog.Scope{Catalog: tx.Catalog(), User: catalog.PostgresRole}, Functions: s.functions}
	writes := write.NewSession(func() bind.Env { return env })
	writes.Begin(tx)
	if err := ddl.DropTemporary(ctx, ddl.Env{Tx: tx, Writes: writes, Planner: planner.Env{Env: env}, SessionUser: env.User}); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

// vacate waits a little for a database's other sessions to leave, as a pool that has just closed needs, or ends them.
// The caller holds a lock on the database, which keeps new ones out.
func (s *Session) vacate(database *catalog.Database, force bool) error {
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		others := slices.DeleteFunc(s.server.allSessions(), func(other *Session) bool { return other == s || other.database != database.OID })
		if len(others) == 0 || s.Interrupted() != nil {
			return s.Interrupted()
		}
		if time.Now().After(deadline) {
			return sqlerr.New(sqlerr.ObjectInUse, `database "%s" is being accessed by other users`, database.Name).
				WithDetail("Other sessions using the database: %d.", len(others))
		}
		for _, other := range others {
			if !force {
				break
			}
			if err := s.maySignal(other, "terminate process"); err != nil {
				return err
			}
			other.conn.Terminate(wire.ErrTerminated)
		}
	}
}
