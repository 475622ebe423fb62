package exec

import (
	"math"
	"time"

	"vorodb/exec/run"
	"vorodb/internal/catalog"
	"vorodb/internal/engine"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
	"vorodb/planner/plan"
	"vorodb/wire"
)

// maxPortals bounds a session's open portals and cursors.
const maxPortals = 10_000

// portal is a statement with its parameters, on its way through its rows. A cursor is a portal that DECLARE made.
type portal struct {
	session   *Session
	name      string
	serial    uint64
	created   time.Time
	statement *statement
	owner     *statement // whose plan it runs, and who gets the program back
	plan      *plan.Statement
	snapshot  *engine.Snapshot
	params    []types.Value

	results     []plan.Result
	returnsRows bool
	formats     wire.Formats
	simple      bool // it describes its own rows, for a simple query

	started bool
	tag     string
	count   int64 // or wire.NoCount
	memory  budget

	rows
	cursor *command.Declare
}

// rows is a position in a statement's rows, which are numbered from 1.
type rows struct {
	program  *run.Program // yields the rows after the first read; nil once it has ended
	reusable bool         // the program is of the owner's plan
	failed   bool
	read     int64           // how many have been yielded
	kept     [][]types.Value // the last of those
	scroll   bool            // all are kept
	position int64           // from 0, before the first row, to read+1, after the last
}

// newPortal plans a statement if need be, and replaces the unnamed portal or adds a named one.
func (s *Session) newPortal(name string, st *statement, params []types.Value) (*portal, error) {
	var snapshot *engine.Snapshot
	if st.source != nil {
		var err error
		if snapshot, err = s.refresh(st, params); err != nil {
			return nil, err
		}
	}
	return s.addPortal(name, st, st.plan, snapshot, params)
}

func (s *Session) addPortal(name string, st *statement, planned *plan.Statement, snapshot *engine.Snapshot, params []types.Value) (*portal, error) {
	switch {
	case name == "":
		s.ClosePortal("")
	case s.portals[name] != nil:
		return nil, sqlerr.New(sqlerr.DuplicateCursor, `cursor "%s" already exists`, name)
	case len(s.portals) >= maxPortals:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session cannot have more than %d portals and cursors", maxPortals)
	}
	s.begin()
	s.serial++
	p := &portal{
		session: s, name: name, serial: s.serial, created: s.activity.queryStart,
		statement: st, owner: st, plan: planned, snapshot: snapshot, params: params, count: wire.NoCount, memory: budget{server: s.server},
	}
	p.results, p.returnsRows = s.resultsOf(planned)
	s.portals[name] = p
	return p, nil
}

// portal finds a portal. The noun is what the error calls it.
func (s *Session) portal(noun, name string) (*portal, error) {
	if p := s.portals[name]; p != nil {
		return p, nil
	}
	return nil, sqlerr.New(sqlerr.InvalidCursorName, `%s "%s" does not exist`, noun, name)
}

// ClosePortal closes a portal, if there is one.
func (s *Session) ClosePortal(name string) {
	if p := s.portals[name]; p != nil {
		p.close()
	}
}

func (s *Session) closePortals(chosen func(*portal) bool) {
	for _, p := range s.portals {
		if chosen(p) {
			p.close()
		}
	}
}

func (p *portal) close() {
	if p.session.portals[p.name] == p {
		delete(p.session.portals, p.name)
	}
	p.stop()
	p.kept = nil
	p.memory.Release(p.memory.held)
}

// stop ends the program's run, and hands it back for the statement's next use.
func (p *portal) stop() {
	if p.program == nil {
		return
	}
	p.program.Close()
	if p.reusable && p.owner.plan == p.plan {
		p.owner.program = p.program
	}
	p.program = nil
}

// run starts the statement if need be, and sends up to maxRows rows, or all if that is not positive.
func (p *portal) run(maxRows int64) (suspended bool, err error) {
	s := p.session
	if err := s.checkNotFailed(p.statement); err != nil {
		return false, err
	}
	s.charged = &p.memory
	defer func() { s.charged = &s.trees }()
	if p.started && !p.returnsRows {
		return false, p.errCannotRun()
	}
	if !p.started {
		if err := p.start(maxRows > 0); err != nil {
			return false, err
		}
	}
	if p.simple && p.returnsRows {
		s.conn.Describe(fields(p.results, p.formats))
	}
	if maxRows <= 0 || !p.returnsRows {
		maxRows = math.MaxInt64
	}
	if !p.returnsRows && p.program == nil {
		return false, nil
	}
	count, err := p.advance(1, maxRows, p.send)
	if p.count != wire.NoCount {
		p.count = count
	}
	return count == maxRows, err
}

func (p *portal) errCannotRun() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, `portal "%s" cannot be run`, p.name)
}

// start carries out a command, or opens a query. If the portal may be suspended, a write is first run to its end.
func (p *portal) start(maySuspend bool) (err error) {
	s := p.session
	p.started = true
	if p.serial != s.serial && (p.plan.Utility != nil || writes(p.plan)) { // other statements have run since Bind
		if p.snapshot, err = s.refresh(p.statement, p.params); err != nil {
			return err
		}
		p.plan = p.statement.plan
	}
	s.snapshot = p.snapshot
	defer func() { s.tx.used = s.tx.open() }()
	if c, ok := p.plan.Utility.(*command.Execute); ok {
		if err := p.resolve(c); err != nil {
			return err
		}
		if !sameResults(p.results, p.plan.Results) { // the name was prepared anew since Bind
			return errResultChanged()
		}
	}
	if p.plan.Utility != nil {
		return p.runUtility()
	}
	p.tag, p.count = tagOf(p.plan.Verb), 0
	if err := p.startQuery(p.plan, nil); err != nil || !maySuspend || !p.returnsRows || !writes(p.plan) {
		return err
	}
	return p.materialize()
}

func tagOf(verb plan.Verb) string {
	if verb == plan.InsertVerb {
		return "INSERT 0" // where PostgreSQL once gave the new row's oid
	}
	return string(verb)
}

func writes(query *plan.Statement) bool {
	for _, use := range query.Tables {
		if use.Mode == plan.Writes {
			return true
		}
	}
	return false
}

// startQuery opens a query or a data change, on the operators of the statement's last use if they are free.
func (p *portal) startQuery(query *plan.Statement, feed feed) (err error) {
	var program *run.Program
	if p.reusable = query == p.owner.plan; p.reusable {
		program, p.owner.program = p.owner.program, nil
		p.owner.uses++
	}
	if program == nil {
		if program, err = run.Compile(&query.Query, query.Columns, p.session.runEnv(false)); err != nil {
			return err
		}
	}
	return p.startProgram(query, program, feed)
}

// feed supplies the rows of a COPY FROM.
type feed = func(row []types.Value) (bool, error)

func (p *portal) startProgram(query *plan.Statement, program *run.Program, feed feed) error {
	if err := p.session.checkWritable(query); err != nil {
		return err
	}
	p.program = program
	return program.Start(run.Execution{Context: p.session.Context(), Snapshot: p.snapshot, Params: p.params, Memory: &p.memory, Feed: feed})
}

// checkWritable refuses, in a read-only transaction, to change or lock rows of any but a temporary table.
func (s *Session) checkWritable(query *plan.Statement) error {
	if !s.settings.Transaction.ReadOnly {
		return nil
	}
	for _, use := range query.Tables {
		switch {
		case use.Table.Persistence == catalog.Temporary:
		case use.Mode == plan.Writes:
			return s.refuseIfReadOnly(string(query.Verb))
		case use.Mode == plan.LocksRows:
			return s.refuseIfReadOnly("SELECT FOR UPDATE")
		}
	}
	return nil
}

func (p *portal) send(row []types.Value) error {
	if !p.returnsRows {
		return nil
	}
	return p.session.conn.Row(len(row), func(dst []byte, i int) ([]byte, error) {
		switch t := p.results[i].Type; {
		case row[i].IsNull():
			return nil, nil
		case p.formats.Binary(i):
			return t.AppendBinary(p.session, dst, row[i])
		default:
			return t.AppendText(p.session, dst, row[i])
		}
	})
}

// add appends a row to a command's result.
func (p *portal) add(row ...types.Value) error {
	row, err := p.memory.keep(row)
	p.kept, p.read = append(p.kept, row), p.read+1
	return err
}

// pull takes the next row from the program, if it has one.
func (p *portal) pull(keep bool) (row []types.Value, ok bool, err error) {
	if p.program == nil {
		return nil, false, nil
	}
	p.program.Context = p.session.Context()
	if row, ok, err = p.program.Next(); !ok {
		p.stop()
		if err == nil {
			err = p.session.writes.EndStatement(p.session.Context())
		}
		p.failed = err != nil
		return nil, false, err
	}
	if keep {
		return row, true, p.add(row...)
	}
	p.read++
	return row, true, nil
}

// materialize keeps all the rows that remain, so that the portal needs neither its snapshot nor its transaction.
func (p *portal) materialize() error {
	for {
		if _, ok, err := p.pull(true); !ok || err != nil {
			p.snapshot = nil
			return err
		}
	}
}

// seek moves to row n, or to the nearer end if there is no such row.
func (p *portal) seek(n int64) (row []types.Value, ok bool, err error) {
	if p.failed {
		return nil, false, p.errCannotRun()
	}
	if n <= p.position && p.position > 0 && !p.scroll {
		return nil, false, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
			WithHint("Declare it with SCROLL option to enable backward scan.")
	}
	if n <= p.read {
		if p.position = max(n, 0); n <= 0 {
			return nil, false, nil
		}
		return p.kept[len(p.kept)-1-int(p.read-n)], true, p.session.Interrupted()
	}
	for p.read < n {
		if row, ok, err = p.pull(p.scroll); !ok || err != nil {
			break
		}
	}
	p.position = min(n, p.read+1)
	return row, ok, err
}

// advance visits up to limit rows in a direction, 1 or -1, and returns how many it found.
func (p *portal) advance(direction, limit int64, visit func(row []types.Value) error) (count int64, err error) {
	for ; count < limit; count++ {
		row, ok, err := p.seek(p.position + direction)
		if ok && err == nil {
			err = visit(row)
		}
		if !ok || err != nil {
			return count, err
		}
	}
	return count, nil
}
