package test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"vorodb/test/harness"
)

type messages = []pgproto3.FrontendMessage

func simple(sql string) *pgproto3.Query      { return &pgproto3.Query{String: sql} }
func parse(name, sql string) *pgproto3.Parse { return &pgproto3.Parse{Name: name, Query: sql} }

func execute(portal string, rows uint32) *pgproto3.Execute {
	return &pgproto3.Execute{Portal: portal, MaxRows: rows}
}

func bind(portal, statement string, params ...string) *pgproto3.Bind {
	msg := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, param := range params {
		msg.Parameters = append(msg.Parameters, []byte(param))
	}
	return msg
}

var (
	syncing        = &pgproto3.Sync{}
	bindUnnamed    = bind("", "")
	executeUnnamed = execute("", 0)
	describeNamed  = &pgproto3.Describe{ObjectType: 'S', Name: "s"}
	describePortal = &pgproto3.Describe{ObjectType: 'P'}
)

// dialogues hold what PostgreSQL answers. Each runs on a new connection that has a table t with ids 1 to 3.
// An answer is a word for each message: a ReadyForQuery is its status, and ParseComplete and BindComplete are left out.
var dialogues = []struct {
	name string
	send messages
	want string
}{
	{"empty statement", messages{parse("s", "-- ping"), describeNamed, bind("", "s"), executeUnnamed, syncing, simple(";")},
		"params[] NoData EmptyQueryResponse I EmptyQueryResponse I"},
	{"inferred types", messages{parse("s", "SELECT id FROM t WHERE id = $2 LIMIT $1"), describeNamed, bind("", "s", "5", "2"), executeUnnamed, syncing},
		"params[20,23] columns[id:23] (2) SELECT-1 I"},
	{"declared types and formats", messages{
		&pgproto3.Parse{Query: "SELECT $1 + 1 AS a, $2::text AS b", ParameterOIDs: []uint32{21}},
		&pgproto3.Bind{Parameters: [][]byte{{0, 64}, nil}, ParameterFormatCodes: []int16{1, 0}, ResultFormatCodes: []int16{1, 0}}, executeUnnamed, syncing,
	}, `(\x00\x00\x00A,) SELECT-1 I`},
	{"bad parameters", messages{parse("", "SELECT $1::int"), bindUnnamed, syncing, bind("", "", "x"), syncing, bind("", "", "\xff"), syncing, bind("", "gone"), syncing},
		"08P01 I 22P02 I 22021 I 26000 I"},
	{"two statements", messages{parse("", "SELECT 1; SELECT 2"), syncing, parse("s", ""), parse("s", ""), syncing}, "42601 I 42P05 I"},
	{"position counts characters", messages{simple("SELECT 'é'; SELECT nothing")}, "columns[?column?:25] (é) SELECT-1 42703@20 I"},
	{"a pipeline is one transaction", messages{
		parse("s", "INSERT INTO t VALUES ($1)"), bind("", "s", "4"), executeUnnamed, bind("", "s", "1"), executeUnnamed, bind("", "s", "5"), executeUnnamed, syncing,
		simple("SELECT max(id) FROM t"),
	}, "INSERT-0-1 23505 I columns[max:23] (3) SELECT-1 I"},
	{"a pipeline sees its own writes", messages{
		parse("s", "SELECT count(*) FROM t"), parse("", "DELETE FROM t"), bindUnnamed, executeUnnamed, bind("", "s"), executeUnnamed, syncing,
	}, "DELETE-3 (0) SELECT-1 I"},
	{"two portals of one statement", messages{
		simple("BEGIN"), parse("s", "SELECT id FROM t ORDER BY id"), bind("a", "s"), bind("b", "s"), execute("a", 2), execute("b", 1), syncing,
		simple("DELETE FROM t"), execute("a", 2), execute("b", 2), execute("b", 2), execute("b", 2), syncing, simple("COMMIT"), execute("a", 1), syncing,
	}, "BEGIN T (1) (2) PortalSuspended (1) PortalSuspended T DELETE-3 T (3) SELECT-1 (2) (3) PortalSuspended SELECT-0 SELECT-0 T COMMIT I 34000 I"},
	{"a suspended write is whole", messages{
		parse("", "DELETE FROM t RETURNING 0"), bindUnnamed, execute("", 1), syncing, simple("SELECT count(*) FROM t"),
	}, "(0) PortalSuspended I columns[count:20] (0) SELECT-1 I"},
	{"a row limit on a command", messages{
		parse("", "SET application_name = x"), bindUnnamed, describePortal, execute("", 1), syncing,
		parse("", "SHOW application_name"), bindUnnamed, describePortal, executeUnnamed, syncing,
	}, "NoData SET application_name=x I columns[application_name:25] (x) SHOW I"},
	{"prepared transaction control", messages{
		parse("begin", "BEGIN"), parse("end", "COMMIT"), parse("s", "SELECT 1"), bind("", "begin"), executeUnnamed, syncing, simple("RELEASE nothing"),
		bind("", "s"), syncing, parse("", "SELECT 1"), syncing, bind("", "end"), executeUnnamed, syncing,
	}, "BEGIN T 3B001 E 25P02 E 25P02 E ROLLBACK I"},
	{"a cursor with parameters", messages{
		simple("BEGIN"), parse("", "DECLARE c CURSOR FOR SELECT id FROM t WHERE id > $1 ORDER BY id"), bind("", "", "1"), executeUnnamed,
		&pgproto3.Describe{ObjectType: 'P', Name: "c"}, parse("", "FETCH 1 FROM c"), bindUnnamed, describePortal, executeUnnamed, execute("c", 0), syncing,
	}, "BEGIN T DECLARE-CURSOR columns[id:23] columns[id:23] (2) FETCH-1 (3) SELECT-1 T"},
	{"SQL sees the protocol's statements", messages{
		parse("s", "SELECT $1::int AS n"), syncing, simple("EXECUTE s(7); DEALLOCATE ALL"), bind("", "s", "1"), syncing,
	}, "I columns[n:23] (7) SELECT-1 DEALLOCATE-ALL I 26000 I"},
	{"a changed result type", messages{
		parse("s", "SELECT * FROM t"), syncing, simple("ALTER TABLE t ADD x int"), bind("", "s"), syncing,
	}, "I ALTER-TABLE I 0A000 I"},
	{"copy through the extended protocol", messages{
		parse("", "COPY t FROM STDIN"), bindUnnamed, executeUnnamed, syncing, &pgproto3.CopyData{Data: []byte("4\n5\n")}, &pgproto3.CopyDone{}, syncing,
		simple("COPY (SELECT max(id) FROM t) TO STDOUT"),
	}, "CopyInResponse COPY-2 I CopyOutResponse CopyData CopyDone COPY-1 I"},
	{"a failed commit replaces the tag", messages{
		simple("CREATE TEMP TABLE child (id int REFERENCES t DEFERRABLE INITIALLY DEFERRED)"), simple("INSERT INTO child VALUES (9)"),
	}, "CREATE-TABLE I 23503 I"},
	{"a rollback reports the old setting", messages{simple("BEGIN; SET application_name = x"), simple("ROLLBACK")},
		"BEGIN SET application_name=x T ROLLBACK application_name= I"},
	{"idle in a transaction", messages{simple("SET idle_in_transaction_session_timeout = 20; BEGIN")}, "SET BEGIN T 25P03 EOF"},
}

func TestProtocol(t *testing.T) { runDialogues(t, harness.Start(t).URL) }

func runDialogues(t *testing.T, url string) {
	for _, d := range dialogues {
		t.Run(d.name, func(t *testing.T) {
			conn, err := pgconn.Connect(t.Context(), url)
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close(t.Context())
			if err := conn.Exec(t.Context(), "CREATE TEMP TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)").Close(); err != nil {
				t.Fatal(err)
			}
			if got := converse(conn.Frontend(), conn.Conn(), d.send, len(strings.Fields(d.want))); got != d.want {
				t.Errorf("got  %s\nwant %s", got, d.want)
			}
		})
	}
}

func converse(frontend *pgproto3.Frontend, socket net.Conn, send messages, words int) string {
	for _, msg := range send {
		frontend.Send(msg)
	}
	_ = socket.SetDeadline(time.Now().Add(10 * time.Second))
	var got []string
	for err := frontend.Flush(); err == nil && len(got) < words; {
		var msg pgproto3.BackendMessage
		if msg, err = frontend.Receive(); !os.IsTimeout(err) {
			got = append(got, strings.Fields(summarize(msg))...)
		}
	}
	return strings.Join(got, " ")
}

func summarize(msg pgproto3.BackendMessage) string {
	var parts []string
	switch m := msg.(type) {
	case nil:
		return "EOF"
	case *pgproto3.ParseComplete, *pgproto3.BindComplete:
		return ""
	case *pgproto3.ReadyForQuery:
		return string(m.TxStatus)
	case *pgproto3.CommandComplete:
		return strings.ReplaceAll(string(m.CommandTag), " ", "-")
	case *pgproto3.ErrorResponse:
		return strings.TrimSuffix(fmt.Sprintf("%s@%d", m.Code, m.Position), "@0")
	case *pgproto3.ParameterStatus:
		return m.Name + "=" + m.Value
	case *pgproto3.ParameterDescription:
		return strings.ReplaceAll(fmt.Sprint("params", m.ParameterOIDs), " ", ",")
	case *pgproto3.RowDescription:
		for _, field := range m.Fields {
			parts = append(parts, fmt.Sprintf("%s:%d", field.Name, field.DataTypeOID))
		}
		return "columns[" + strings.Join(parts, ",") + "]"
	case *pgproto3.DataRow:
		for _, value := range m.Values {
			parts = append(parts, strings.Trim(fmt.Sprintf("%q", value), `"`))
		}
		return "(" + strings.Join(parts, ",") + ")"
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", msg), "*pgproto3.")
}
