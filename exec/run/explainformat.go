package run

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"vorodb/internal/types"
	"vorodb/planner/plan"
)

// step is one node of EXPLAIN's output.
type step struct {
	kind, title        string  // its name in JSON and in text
	relationship, name string  // to its parent; only a subplan has a name
	identity           []field // what the title says, for JSON
	details            []field
	children           []*step

	estimate *plan.Estimate // nil without COSTS
	width    int
	timed    bool
	measure  *measure
}

type field struct {
	label string
	value any
}

func milliseconds(d time.Duration) json.Number { return decimal(d.Seconds()*1000, 3) }

func decimal(f float64, places int) json.Number { return json.Number(fmt.Sprintf("%.*f", places, f)) }

// on names what the step reads or writes.
func (s *step) on(label, name, alias string) *step {
	if s.title += " on " + types.QuoteIdent(name); alias == "" {
		alias = name
	} else if alias != name {
		s.title += " " + types.QuoteIdent(alias)
	}
	s.identity = append(s.identity, field{label, name}, field{"Alias", alias})
	return s
}

func (s *step) addCondition(label, cond string) {
	if i := slices.IndexFunc(s.details, func(f field) bool { return f.label == label }); i >= 0 {
		s.details[i].value = fmt.Sprintf("(%s AND %s)", s.details[i].value, cond)
		return
	}
	s.details = append(s.details, field{label, cond})
}

func (s *step) addCounts(m *measure, indexed bool) {
	if m.removed > 0 {
		s.details = append(s.details, field{"Rows Removed by Filter", m.removed / m.loops})
	}
	if m.search != nil && indexed {
		s.details = append(s.details, field{"Clusters Read", m.search.ClustersRead}, field{"Rows Read", m.search.RowsRead})
	}
	if m.search != nil {
		s.details = append(s.details, field{"Distances Computed", m.search.Distances}, field{"Bytes Read", m.search.Bytes})
	}
	s.details = append(s.details,
		field{"Random IOs", m.io.Random}, field{"Sequential IOs", m.io.Sequential},
		field{"Cache Hits", m.io.Hits}, field{"Cache Misses", m.io.Misses})
}

// planned returns the estimate's figures: startup cost, total cost, rows and width.
func (s *step) planned() []any {
	e := s.estimate
	return []any{decimal(e.StartupCost, 2), decimal(e.TotalCost, 2), decimal(math.Max(e.Rows, 1), 0), s.width}
}

// actual returns the measured figures: for each loop the startup time, total time and rows, and then the loops.
func (s *step) actual() []any {
	m, loops := s.measure, max(s.measure.loops, 1)
	return []any{milliseconds(m.startup / time.Duration(loops)), milliseconds(m.total / time.Duration(loops)), decimal(float64(m.rows)/float64(loops), 2), m.loops}
}

func formatText(root *step, summary []field) []string {
	lines := root.appendText(nil, "", "")
	for _, f := range summary {
		lines = append(lines, fmt.Sprintf("%s: %v ms", f.label, f.value))
	}
	return lines
}

func (s *step) appendText(lines []string, indent, arrow string) []string {
	if s.name != "" {
		lines, indent = append(lines, indent+s.name), indent+"  "
	}
	line := indent + arrow + s.title
	if s.estimate != nil {
		line += fmt.Sprintf("  (cost=%v..%v rows=%v width=%v)", s.planned()...)
	}
	switch {
	case s.measure == nil:
	case s.measure.loops == 0:
		line += " (never executed)"
	case s.timed:
		line += fmt.Sprintf(" (actual time=%v..%v rows=%v loops=%v)", s.actual()...)
	default:
		line += fmt.Sprintf(" (actual rows=%v loops=%v)", s.actual()[2:]...)
	}
	lines, indent = append(lines, line), indent+strings.Repeat(" ", len(arrow)+2)
	for _, f := range s.details {
		if list, ok := f.value.([]string); ok {
			f.value = strings.Join(list, ", ")
		}
		lines = append(lines, fmt.Sprintf("%s%s: %v", indent, f.label, f.value))
	}
	for _, child := range s.children {
		lines = child.appendText(lines, indent, "->  ")
	}
	return lines
}

// object is a JSON object whose keys keep their order.
type object []field

func (o object) MarshalJSON() ([]byte, error) {
	out := bytes.NewBufferString("{")
	encoder := newEncoder(out)
	for i, f := range o {
		fmt.Fprintf(out, "%s%q:", choose(i > 0, ",", ""), f.label)
		if err := encoder.Encode(f.value); err != nil {
			return nil, err
		}
	}
	return append(out.Bytes(), '}'), nil
}

func newEncoder(out *bytes.Buffer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder
}

func formatJSON(root *step, summary []field) string {
	var out bytes.Buffer
	// Strings and finite numbers always encode.
	_ = newEncoder(&out).Encode([]object{append(object{{"Plan", root.object()}}, summary...)})
	return strings.TrimSpace(out.String())
}

func (s *step) object() object {
	o := object{{"Node Type", s.kind}}
	add := func(values []any, labels ...string) {
		for i, label := range labels {
			if values[i] != "" {
				o = append(o, field{label, values[i]})
			}
		}
	}
	add([]any{s.relationship, s.name}, "Parent Relationship", "Subplan Name")
	o = append(o, s.identity...)
	if s.estimate != nil {
		add(s.planned(), "Startup Cost", "Total Cost", "Plan Rows", "Plan Width")
	}
	if s.measure != nil && s.timed {
		add(s.actual(), "Actual Startup Time", "Actual Total Time")
	}
	if s.measure != nil {
		add(s.actual()[2:], "Actual Rows", "Actual Loops")
	}
	o = append(o, s.details...)
	var plans []object
	for _, child := range s.children {
		plans = append(plans, child.object())
	}
	if plans != nil {
		o = append(o, field{"Plans", plans})
	}
	return o
}
