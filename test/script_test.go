package test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	scriptTimeout = 2 * time.Minute
	// waitGrace is how long a started statement is given to reach the lock it waits for.
	waitGrace = 200 * time.Millisecond
)

var (
	statementEnd = regexp.MustCompile(`(?m);[ \t]*$`)
	vectorIndex  = regexp.MustCompile(`(?is)^CREATE\s+INDEX\b.*\bUSING\s+(hnsw|ivfflat|rpcl|kmeans|cl|vptree|vafile)\b`)
	explainable  = regexp.MustCompile(`(?i)^(SELECT|WITH|EXECUTE|DECLARE|INSERT|UPDATE|DELETE|\()`)
)

// script is the state of one file of the kind that the package comment describes.
type script struct {
	ctx     context.Context
	config  *pgconn.Config
	peer    bool
	skip    bool
	clients map[string]*scriptConn
}

// scriptConn is one named connection of a script.
type scriptConn struct {
	conn    *pgconn.PgConn
	step    datadriven.TestData
	out     strings.Builder
	started chan struct{} // closed when the statements sent by start have ended
}

// runScript runs the file at path in the empty database that config names.
func runScript(t *testing.T, path string, config *pgconn.Config, peer bool) {
	ctx, cancel := context.WithTimeout(t.Context(), scriptTimeout)
	defer cancel()
	s := &script{ctx: ctx, config: config, peer: peer, clients: map[string]*scriptConn{}}
	defer func() {
		cancel()
		for _, c := range s.clients {
			c.wait()
			c.conn.Close(context.Background())
		}
	}()
	if err := s.client(t, "").conn.Exec(ctx, "CREATE EXTENSION IF NOT EXISTS vector").Close(); err != nil {
		t.Fatal(err)
	}
	datadriven.RunTest(t, path, s.step)
}

func (s *script) client(t *testing.T, name string) *scriptConn {
	if c := s.clients[name]; c != nil {
		return c
	}
	c := &scriptConn{}
	config := s.config.Copy()
	config.RuntimeParams["timezone"] = "UTC"
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) {
		if c.step.HasArg("messages") {
			fmt.Fprintf(&c.out, "%s: %s\n", n.Severity, n.Message)
		}
	}
	var err error
	if c.conn, err = pgconn.ConnectConfig(s.ctx, config); err != nil {
		t.Fatal(err)
	}
	s.clients[name] = c
	return c
}

func (s *script) step(t *testing.T, d *datadriven.TestData) string {
	if d.Cmd == "vorodb-only" {
		s.skip = s.peer
		return ""
	}
	if s.skip || s.peer && d.HasArg("vorodb-only") {
		return d.Expected
	}
	var name string
	d.MaybeScanArgs(t, "on", &name)
	c := s.client(t, name)
	c.wait()
	if d.Cmd != "finish" {
		c.step = *d
		c.out.Reset()
	}
	switch d.Cmd {
	case "sql":
		s.runAll(t, c)
	case "copy":
		statement, data, _ := strings.Cut(d.Input, "\n")
		c.printEnd(c.conn.CopyFrom(s.ctx, strings.NewReader(data+"\n"), statement))
	case "start":
		c.started = make(chan struct{})
		go func() {
			defer close(c.started)
			s.runAll(t, c)
		}()
		select {
		case <-c.started:
			return "did not wait\n" + c.out.String()
		case <-time.After(waitGrace):
			return ""
		}
	case "finish":
	default:
		d.Fatalf(t, "unknown directive %q", d.Cmd)
	}
	return c.out.String()
}

func (s *script) runAll(t *testing.T, c *scriptConn) {
	var index string
	c.step.MaybeScanArgs(t, "index", &index)
	for _, statement := range statementEnd.Split(c.step.Input, -1) {
		statement = strings.TrimSpace(statement)
		if statement == "" || s.peer && !c.step.HasArg("verbatim") && vectorIndex.MatchString(statement) {
			continue
		}
		if index != "" && !s.peer && explainable.MatchString(statement) {
			c.checkPlan(s.ctx, statement, index)
		}
		c.run(s.ctx, statement)
	}
}

// checkPlan prints the statement's plan unless it uses the index.
func (c *scriptConn) checkPlan(ctx context.Context, statement, index string) {
	results, err := c.conn.Exec(ctx, "EXPLAIN "+statement).ReadAll()
	if err != nil {
		fmt.Fprintf(&c.out, "EXPLAIN failed: %v\n", err)
		return
	}
	var plan strings.Builder
	for _, row := range results[0].Rows {
		fmt.Fprintf(&plan, "%s\n", row[0])
	}
	if !strings.Contains(plan.String(), " using "+index+" ") {
		fmt.Fprintf(&c.out, "the plan does not use %s:\n%s", index, plan.String())
	}
}

func (c *scriptConn) run(ctx context.Context, statement string) {
	if upper := strings.ToUpper(statement); strings.HasPrefix(upper, "COPY") && strings.Contains(upper, "TO STDOUT") {
		c.printEnd(c.conn.CopyTo(ctx, &c.out, statement))
		return
	}
	results, err := c.conn.Exec(ctx, statement).ReadAll()
	if err != nil {
		c.printEnd(pgconn.CommandTag{}, err)
		return
	}
	for _, result := range results {
		c.printRows(result)
		c.printEnd(result.CommandTag, nil)
	}
}

func (c *scriptConn) printRows(result *pgconn.Result) {
	cells := make([]string, len(result.FieldDescriptions))
	if c.step.HasArg("columns") && len(cells) > 0 {
		for i, field := range result.FieldDescriptions {
			cells[i] = fmt.Sprintf("%s:%d", field.Name, field.DataTypeOID)
		}
		fmt.Fprintln(&c.out, strings.Join(cells, "|"))
	}
	for _, row := range result.Rows {
		for i, cell := range row {
			switch {
			case cell == nil:
				cells[i] = "NULL"
			case len(cell) == 0:
				cells[i] = "''" // a blank line would end the step
			default:
				cells[i] = string(cell)
			}
		}
		fmt.Fprintln(&c.out, strings.Join(cells, "|"))
	}
}

func (c *scriptConn) printEnd(tag pgconn.CommandTag, err error) {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case refused && (c.step.HasArg("messages") || c.unexpected(refusal.Code)):
		fmt.Fprintf(&c.out, "ERROR %s: %s\n", refusal.Code, refusal.Message)
	case refused:
		fmt.Fprintf(&c.out, "ERROR %s\n", refusal.Code)
	case err != nil:
		fmt.Fprintln(&c.out, err)
	case c.step.HasArg("tags"):
		fmt.Fprintln(&c.out, tag)
	}
}

// unexpected reports whether an error with this code fails the step, in which case its text helps.
func (c *scriptConn) unexpected(code string) bool {
	return c.step.Cmd != "start" && !c.step.Rewrite && !strings.Contains(c.step.Expected, code)
}

func (c *scriptConn) wait() {
	if c.started != nil {
		<-c.started
	}
}
