package exec

import (
	"math"
	"time"

	"vorodb/exec/run"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
)

// explain is EXPLAIN.
func (p *portal) explain(c *command.Explain) error {
	query := innermost(c.Statement)
	if execute, ok := query.Utility.(*command.Execute); ok {
		if err := p.resolve(execute); err != nil {
			return err
		}
		query = p.plan
	}
	if query.Utility != nil {
		return sqlerr.Unsupported("EXPLAIN of a statement that is not a query or a data change")
	}
	program, err := run.Compile(&query.Query, query.Columns, p.session.runEnv(c.Analyze))
	if err != nil {
		return err
	}
	options := run.ExplainOptions{Verbose: c.Verbose, Costs: c.Costs, Timing: c.Timing, Summary: c.Summary, JSON: c.JSON, PlanningTime: p.owner.planning}
	if c.Analyze {
		began := time.Now()
		if err := p.startProgram(query, program, nil); err != nil {
			return err
		}
		if _, err := p.advance(1, math.MaxInt64, skip); err != nil {
			return err
		}
		p.rows, options.ExecutionTime = rows{}, time.Since(began)
	}
	for _, line := range program.Explain(options) {
		if err := p.add(types.String(line)); err != nil {
			return err
		}
	}
	return nil
}
