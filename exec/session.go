package exec

import (
	"fmt"
	"math/rand/v2"
	"time"
	"unicode/utf8"

	"vorodb/exec/settings"
	"vorodb/exec/write"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/parse"
	"vorodb/wire"
)

// Session is one client's state. It is a wire.Session, and the environment in which that client's functions run.
type Session struct {
	// These never change.
	server      *Server
	conn        *wire.Conn
	storage     *engine.Session
	writes      *write.Session
	id          int32
	database    catalog.OID
	login       catalog.OID // the role that authenticated
	replication bool        // the connection is for backups
	connected   time.Time
	tempSchema  string

	activity activity
	clock    time.Time // when the running statement began
	tx       transaction
	snapshot *engine.Snapshot // of the running statement

	settings settings.State
	reported *settings.Values       // as the client last heard of them
	roles    map[string]catalog.OID // those that the settings have named

	trees          budget
	charged        *budget // pays for functions' scratch memory: the running portal's, or else trees
	statements     map[string]*statement
	statementBytes int64
	portals        map[string]*portal
	serial         uint64 // counts portals

	defined   bool // it has run DDL, so it may have temporary tables
	random    *rand.PCG
	sequences sequenceMemory
}

// Query runs a simple query. Its statements form one transaction, unless they say otherwise.
func (s *Session) Query(sql string) error {
	if err := s.enter(sql); err != nil {
		return err
	}
	if s.replication {
		return s.backup(sql)
	}
	s.CloseStatement("")
	parsed, _, err := s.parse(sql)
	if err != nil {
		return err
	}
	if len(parsed) == 0 {
		s.conn.Empty()
		return s.Sync()
	}
	for i, source := range parsed {
		if len(parsed) > 1 && s.tx.block == noBlock {
			s.tx.block = implicitBlock
		}
		parsed[i] = nil
		if err := s.runSimple(&statement{query: sql, source: source}, i == len(parsed)-1); err != nil {
			return err
		}
	}
	return nil
}

// parse charges for a long query's trees, until the session next waits for its client.
func (s *Session) parse(sql string) (parsed []*parse.Statement, footprint int64, err error) {
	s.trees.Release(s.trees.held)
	if footprint = parse.Footprint(sql); footprint > 1<<20 {
		if err := s.trees.Reserve(footprint); err != nil {
			return nil, 0, err
		}
	}
	parsed, err = parse.Parse(sql)
	return parsed, footprint, err
}

func (s *Session) runSimple(st *statement, last bool) error {
	p, err := s.newPortal("", st, nil)
	if err != nil {
		return err
	}
	p.simple = true
	if _, err := p.run(0); err != nil {
		return err
	}
	p.close()
	if last { // a commit that fails takes the place of the tag
		if err := s.Sync(); err != nil {
			return err
		}
	}
	s.conn.Complete(p.tag, p.count)
	s.finishStatement(st.source.Text, false)
	return nil
}

// Parse prepares a statement.
func (s *Session) Parse(name, sql string, paramTypes []uint32) error {
	if err := s.enter(sql); err != nil {
		return err
	}
	if name == "" {
		s.CloseStatement("")
	}
	parsed, footprint, err := s.parse(sql)
	if err != nil {
		return err
	}
	if len(parsed) > 1 {
		return sqlerr.New(sqlerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	}
	st := &statement{query: sql, footprint: footprint, params: make([]types.Type, len(paramTypes))}
	for i, oid := range paramTypes {
		if t, ok := types.ByOID(types.OID(oid)); ok {
			st.params[i] = t
		} else if oid != 0 {
			return sqlerr.Unsupported("the type with oid %d, of parameter $%d,", oid, i+1)
		}
	}
	if len(parsed) == 1 {
		st.source = parsed[0]
	}
	return s.prepare(name, st)
}

// Bind makes a portal of a prepared statement.
func (s *Session) Bind(name, statement string, params [][]byte, paramFormats, resultFormats wire.Formats) error {
	st, err := s.statement(statement)
	if err != nil {
		return err
	}
	if err := s.enter(st.query); err != nil {
		return err
	}
	if len(params) != len(st.params) {
		return sqlerr.New(sqlerr.ProtocolViolation, `bind message supplies %d parameters, but prepared statement "%s" requires %d`,
			len(params), statement, len(st.params))
	}
	values, err := s.parseParameters(name, st, params, paramFormats)
	if err != nil {
		return err
	}
	p, err := s.newPortal(name, st, values)
	if err != nil {
		return err
	}
	if n := len(resultFormats); n > 1 && p.returnsRows && n != len(p.results) {
		return sqlerr.New(sqlerr.ProtocolViolation, "bind message has %d result formats but query has %d columns", n, len(p.results))
	}
	p.formats = resultFormats
	return nil
}

func (s *Session) parseParameters(portal string, st *statement, params [][]byte, formats wire.Formats) (values []types.Value, err error) {
	if st.source != nil {
		if err := s.checkNotFailed(st); err != nil {
			return nil, err
		}
	}
	s.begin() // a value such as 'now' reads the transaction
	values = make([]types.Value, len(params))
	for i, raw := range params {
		if values[i], err = s.parseParameter(st.params[i], raw, formats.Binary(i)); err != nil {
			return nil, inParameter(err, portal, i)
		}
	}
	return values, nil
}

func (s *Session) parseParameter(t types.Type, raw []byte, binary bool) (types.Value, error) {
	switch {
	case raw == nil:
		return types.Null, nil
	case binary:
		return t.ParseBinary(s, raw)
	}
	text := types.Bytes(raw).Text() // not copied, since a parsed value never shares memory with its input
	if err := types.CheckEncoding(text); err != nil {
		return types.Null, err
	}
	return t.Parse(s, text)
}

// DescribeStatement returns a prepared statement's parameters and columns.
func (s *Session) DescribeStatement(name string) ([]uint32, []wire.Field, error) {
	st, err := s.statement(name)
	if err != nil {
		return nil, nil, err
	}
	if err := s.enter(st.query); err != nil {
		return nil, nil, err
	}
	oids := make([]uint32, len(st.params))
	for i, t := range st.params {
		oids[i] = uint32(t.OID)
	}
	if _, returnsRows := s.resultsOf(st.plan); !returnsRows {
		return oids, nil, nil
	}
	if _, err := s.refresh(st, nil); err != nil {
		return nil, nil, err
	}
	results, _ := s.resultsOf(st.plan)
	return oids, fields(results, nil), nil
}

// DescribePortal returns the columns of a portal or a cursor.
func (s *Session) DescribePortal(name string) ([]wire.Field, error) {
	p, err := s.portal("portal", name)
	if err != nil || !p.returnsRows {
		return nil, err
	}
	return fields(p.results, p.formats), nil
}

// Execute runs a portal, or goes on with one that is suspended.
func (s *Session) Execute(name string, maxRows int64) (suspended bool, err error) {
	p, err := s.portal("portal", name)
	if err != nil {
		return false, err
	}
	st := p.statement
	if st.source == nil {
		s.conn.Empty()
		return false, nil
	}
	if err := s.enter(st.query); err != nil {
		return false, err
	}
	if suspended, err = p.run(maxRows); err != nil {
		return false, err
	}
	if !suspended {
		s.conn.Complete(p.tag, p.count)
	}
	s.finishStatement(st.source.Text, false)
	return suspended, nil
}

// Sync commits a transaction that no BEGIN opened.
func (s *Session) Sync() error {
	if s.tx.block == explicitBlock || !s.tx.open() {
		return nil
	}
	if err := s.enter(s.activity.query); err != nil {
		return err
	}
	return s.commit()
}

// Fail undoes the statement that met an error.
func (s *Session) Fail(err error) *sqlerr.Error {
	e := *sqlerr.From(err)
	query := s.activity.query
	if cause := s.Interrupted(); cause != nil && e.Code == sqlerr.QueryCanceled {
		e.Message = cause.Error()
	}
	if e.Position > 0 {
		e.Position = utf8.RuneCountInString(query[:min(e.Position-1, len(query))]) + 1
	}
	if class := e.Code[:2]; class == "XX" || class == "58" || class == "53" {
		s.server.log.Error("statement failed", "pid", s.id, "code", e.Code, "error", e.Message, "query", withoutPassword(query))
	}
	s.abort()
	if s.activity.running {
		s.finishStatement(query, true)
	}
	return &e
}

// Ready tells the client of settings that have changed, and returns the transaction's status.
func (s *Session) Ready() wire.Status {
	if s.reported != s.settings.Values {
		for name, value := range s.settings.Reported(s.reported) {
			s.conn.Setting(name, value)
		}
		s.reported = s.settings.Values
	}
	if !s.tx.open() {
		s.setTransactionStart(time.Time{})
	}
	s.leave()
	return s.activity.status
}

// Close ends the session.
func (s *Session) Close() {
	defer s.server.remove(s)
	defer s.storage.Close() // even if what follows panics, no lock stays
	s.rollback()
	s.closePortals(func(*portal) bool { return true })
	s.leave()
	s.activity.mu.Lock()
	s.activity.renew()
	s.activity.mu.Unlock()
	s.storage.UnlockAllAdvisory()
	if !s.hasTemporary() {
		return
	}
	s.settings.ResetAll()
	s.begin()
	err := s.dropTemporary()
	if err == nil {
		err = s.commit()
	}
	if err != nil {
		s.server.log.Error("cannot drop a session's temporary tables", "pid", s.id, "error", err)
	}
	s.rollback()
}

func inParameter(err error, portal string, index int) error {
	e := *sqlerr.From(err)
	e.Where = fmt.Sprintf(`portal "%s" parameter $%d`, portal, index+1)
	if portal == "" {
		e.Where = fmt.Sprintf("unnamed portal parameter $%d", index+1)
	}
	return &e
}
