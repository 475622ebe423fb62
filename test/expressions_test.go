//go:build peer

package test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"vorodb/internal/builtin"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/test/harness"
)

var (
	expressionSeed   = flag.Uint64("expressions.seed", 1, "seed of the generated expressions")
	expressionRounds = flag.Int("expressions.rounds", 8, "calls of each function")
)

// TestPeerExpressions calls every function, operator, aggregate and cast on seeded arguments. It expects the
// reference's type, text and binary form, or its SQLSTATE. vorodb may instead refuse a call as not supported.
func TestPeerExpressions(t *testing.T) {
	peer, err := pgconn.ConnectConfig(t.Context(), peerDatabase(t))
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close(t.Context())
	g := &expressions{
		t: t, Rand: rand.New(rand.NewPCG(*expressionSeed, 0)), servers: [2]*pgconn.PgConn{harness.Start(t).Connect().PgConn(), peer},
		types: slices.SortedFunc(maps.Keys(samples), func(a, b types.Type) int { return int(a.OID) - int(b.OID) }),
	}
	g.types = slices.DeleteFunc(g.types, types.JSONPath.Is) // a path prints as it was written, so only its functions are compared
	const setup = `CREATE EXTENSION IF NOT EXISTS vector; CREATE EXTENSION pgcrypto; CREATE EXTENSION "uuid-ossp"; SET TimeZone = 'America/New_York'`
	for _, conn := range g.servers {
		if err := conn.Exec(t.Context(), setup).Close(); err != nil {
			t.Fatal(err)
		}
	}
	for _, from := range g.types {
		for text := range strings.SplitSeq(samples[from], "|") {
			g.compare(literal(text, from), false)
			g.checkBinaryInput(literal(text, from))
		}
		for range *expressionRounds / 4 {
			for _, to := range g.types {
				g.compare(g.value(from)+"::"+sqlName(to), false)
			}
			for _, to := range fittedTypes {
				g.compare(g.value(from)+"::"+to, false)
			}
		}
		for range 4 * *expressionRounds {
			if from.Category() != types.CategoryDateTime && !slices.Contains([]types.Type{types.Interval, types.Date.Array(), types.TID}, from) {
				g.compare(literal(g.damage(g.sample(from)), from), false) // the reference reads odder dates and tids than we do
			}
		}
	}
	for overload := range builtin.NewRegistry().Signatures() {
		if name := overload.Signature().Name; !uncompared.MatchString(name) && (overload.Function == nil || overload.Function.Volatility != builtin.Volatile) {
			for range *expressionRounds {
				g.call(overload)
			}
		}
	}
	t.Logf("compared %d expressions: %d gave values, and %d were refused", g.compared, g.values, g.refused)
	if g.refused > g.compared/50 {
		t.Error("too many were refused")
	}
}

var (
	// uncompared functions read the clock, are vorodb's own, or are known only to be refused.
	uncompared = regexp.MustCompile(`^(now|(transaction|statement|current)_timestamp|current_date|localtime.*|mahalanobis|inverse_.*|binary_quantize|hamming.*|jaccard.*|<[~%]>)$`)
	// looseBinary matches where binary forms may differ: a NaN's bits, an infinite numeric's scale, an array's oid or flag for NULLs.
	looseBinary = regexp.MustCompile(`NaN|Infinity|vector\[|^array_.*vector|^trim_array`)
	// approximate functions depend on the C library, or on the order in which floats are summed.
	approximate = regexp.MustCompile(`^(a?(sin|cos|tan)h|erfc?|log(10)?|cbrt|\|\|/|<[-=#+]>|.*_(distance|product)|corr|covar_.*)$`)
)

type expressions struct {
	*rand.Rand
	t                         *testing.T
	servers                   [2]*pgconn.PgConn
	types                     []types.Type
	compared, values, refused int
}

func sqlName(t types.Type) string {
	if t.IsArray() {
		return sqlName(t.Elem()) + "[]"
	}
	return types.QuoteIdent(t.Name())
}

func literal(text string, t types.Type) string { return types.QuoteLiteral(text) + "::" + sqlName(t) }

func (g *expressions) sample(t types.Type) string {
	texts := strings.Split(samples[t], "|")
	return strings.ReplaceAll(texts[g.IntN(len(texts))], " OR ", " || ")
}

func (g *expressions) value(t types.Type) string {
	switch {
	case t.Is(types.Record):
		return fmt.Sprintf("ROW(%s, %s)", g.value(types.Int2), g.value(types.Text))
	case g.IntN(25) == 0:
		return "NULL::" + sqlName(t)
	}
	return literal(g.sample(t), t)
}

// damage drops, adds or replaces one character.
func (g *expressions) damage(text string) string {
	const noise = `0159-+.e_x ,"\{}[]:n`
	runes := []rune(text)
	at := g.IntN(len(runes) + 1)
	return string(slices.Replace(runes, at, min(at+g.IntN(2), len(runes)), []rune(noise[g.IntN(len(noise)):][:g.IntN(2)])...))
}

// argumentTypes picks actual types for a signature. Now and then one is another type, to exercise overload resolution.
func (g *expressions) argumentTypes(s *builtin.Signature) (args []types.Type) {
	pick := func(ok func(types.Type) bool) types.Type {
		for {
			if t := g.types[g.IntN(len(g.types))]; ok(t) {
				return t
			}
		}
	}
	array, declared := pick(types.Type.IsArray), s.Args
	if s.Variadic {
		declared = slices.Concat(declared, slices.Repeat(declared[len(declared)-1:], g.IntN(4)))
	}
	for _, t := range declared {
		switch {
		case t.Is(types.AnyArray) || t.Is(types.AnyCompatibleArray):
			t = array
		case t.Is(types.Any):
			t = pick(func(types.Type) bool { return true })
		case t.IsPseudo() && !t.Is(types.Record):
			t = array.Elem()
		case samples[t] == "" && !t.Is(types.Record):
			return nil
		case g.IntN(8) == 0 && slices.Contains(g.types, t):
			t = pick(func(other types.Type) bool {
				_, ok := builtin.Cast(other, t, builtin.Implicit)
				return ok
			})
		}
		args = append(args, t)
	}
	return args
}

func (g *expressions) call(overload builtin.Overload) {
	s, f := overload.Signature(), overload.Function
	argTypes := g.argumentTypes(s)
	if len(argTypes) < len(s.Args) || s.Name == "age" && len(argTypes) == 1 {
		return
	}
	row := func() (args []string) {
		for _, t := range argTypes {
			args = append(args, g.value(t))
		}
		return args
	}
	args := row()
	if f != nil {
		args = args[:len(args)-g.IntN(len(f.Defaults)+1)]
	}
	if f != nil && len(args) > 1 && g.IntN(6) == 0 {
		if i := g.IntN(len(args)); !argTypes[i].Is(types.Record) {
			args[i] = types.QuoteLiteral(g.sample(argTypes[i]))
		}
	}
	sql := fmt.Sprintf("%s(%s)", types.QuoteIdent(s.Name), strings.Join(args, ", "))
	switch {
	case f == nil && len(args) > 0:
		columns := strings.Join([]string{"a", "b"}[:len(args)], ", ")
		sql = fmt.Sprintf("%s(%s) FROM (VALUES (%s), (%s), (%s)) v(%[2]s)",
			s.Name, columns, strings.Join(args, ", "), strings.Join(row(), ", "), strings.Join(row(), ", "))
	case f == nil:
		sql = s.Name + "(*)"
	case f.Operator:
		sql = strings.Join(slices.Insert(args, len(args)-1, s.Name), " ")
	case f.ReturnsSet:
		sql += " LIMIT 5"
	}
	g.compare(sql, approximate.MatchString(s.Name))
}

// skipped matches the expressions on which the servers are known to part.
var skipped = regexp.MustCompile(strings.Join([]string{
	// vorodb's limits: the size of a value, comparing across types at the ends of time, and huge angles.
	`^(repeat|[lr]pad|array_fill)\(.*(214748364|32767)`,
	`(5874897|294276).* [<>=]+ | [<>=]+ .*(5874897|294276)`,
	`^(a?(sin|cos|tan)|cot)\(.*(e\+?[123]|214748364|[0-9]{10})`,
	// The reference makes something of any text with a digit as a time zone, and reads more templates.
	`^timezone\(.*infinity|^timezone\('[^']*[0-9]|^date_trunc\(.*, .*, '[^']*[0-9]|^to_(date|timestamp)\(.*, `,
	// It gives invalid text, reads oids as C does, overflows, rounds twice, or has other oids.
	`(351|')'::"char"::(bp)?char|'(0[0-9]+|[^']*_[^']*)'::oid|^"?right.*-2147483648|^date_part\('epoch.*interval|^pg_typeof\(.*vec`,
	// It has more overloads, or finds the other of two faults first.
	`^"overlaps.*'[,)]|^l2_norm\(.*::vector|e38[0-9]e-40|^array_(agg|fill).*NULL|::int2 \S+ '[0-9]{6}[^']*'$|^'[0-9]{6}[^']*' \S+ .*int2$`,
}, "|"))

// answer is what a server makes of a query.
type answer struct {
	code       sqlerr.Code
	message    string
	typeName   string
	text, wire []string
}

func (g *expressions) ask(conn *pgconn.PgConn, sql string, params ...[]byte) (a answer) {
	for format, rows := range []*[]string{&a.text, &a.wire} {
		result := conn.ExecParams(g.t.Context(), "SELECT "+sql, params, nil, []int16{1}, []int16{int16(format)}).Read()
		if failure, ok := result.Err.(*pgconn.PgError); ok { //nolint:errorlint // never wrapped
			return answer{code: sqlerr.Code(failure.Code), message: failure.Message}
		} else if result.Err != nil {
			g.t.Fatalf("%s: %v", sql, result.Err)
		}
		for _, row := range result.Rows {
			if *rows = append(*rows, string(row[0])); row[0] == nil {
				(*rows)[len(*rows)-1] = "<NULL>"
			}
		}
		if a.typeName = "of the extension"; len(result.Rows) > 0 && types.OID(result.FieldDescriptions[0].DataTypeOID) < types.Vector.OID {
			a.typeName = types.Type{OID: types.OID(result.FieldDescriptions[0].DataTypeOID)}.Name()
		}
	}
	return a
}

func (g *expressions) compare(sql string, approximate bool) {
	if skipped.MatchString(sql) {
		return
	}
	got, want := g.ask(g.servers[0], sql), g.ask(g.servers[1], sql)
	g.compared++
	sameWire := slices.Equal(got.wire, want.wire) || looseBinary.MatchString(fmt.Sprint(sql, want.text))
	switch {
	case got.code == sqlerr.InvalidDatetimeFormat && strings.HasPrefix(string(want.code), "22"): // it has more names for a malformed date
	case got.code == sqlerr.FeatureNotSupported && want.code != got.code:
		g.refused++
	case got.code != want.code || got.typeName != want.typeName:
		g.t.Errorf("SELECT %s\n got %s %s %q %s\nwant %s %s %q %s", sql, got.code, got.typeName, got.text, got.message, want.code, want.typeName, want.text, want.message)
	case approximate && want.typeName == "float8" && nearlyEqual(got.text[0], want.text[0]):
		g.values++
	case !slices.Equal(got.text, want.text):
		g.t.Errorf("SELECT %s\n got %.200q\nwant %.200q", sql, got.text, want.text)
	case !sameWire:
		g.t.Errorf("SELECT %s, in binary\n got %.100x\nwant %.100x", sql, got.wire, want.wire)
	case got.code == "":
		g.values++
	}
}

func nearlyEqual(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= 1e-6*max(math.Abs(x), math.Abs(y), 0.1)
}

// checkBinaryInput sends vorodb the reference's binary form of a literal.
func (g *expressions) checkBinaryInput(literal string) {
	want := g.ask(g.servers[1], literal)
	if want.code != "" {
		return
	}
	if got := g.ask(g.servers[0], "$1"+literal[strings.LastIndex(literal, "::"):], []byte(want.wire[0])); !slices.Equal(got.text, want.text) {
		g.t.Errorf("%s, sent in binary\n got %q %s\nwant %q", literal, got.text, got.message, want.text)
	}
}
