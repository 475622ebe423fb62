package exec

import (
	"io"
	"math"
	"slices"

	"vorodb/exec/copyio"
	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
	"vorodb/planner/command"
)

// copy is COPY FROM STDIN or COPY TO STDOUT.
func (p *portal) copy(c *command.Copy) error {
	s := p.session
	written := make([]copyio.Option, len(c.Options))
	for i, o := range c.Options {
		written[i] = copyio.Option(o)
	}
	options, err := copyio.ParseOptions(written, c.From)
	if err != nil {
		return err
	}
	options.Notice = s.Notice
	columns := make([]copyio.Column, len(c.Statement.Results))
	for i, result := range c.Statement.Results {
		columns[i] = copyio.Column{Name: result.Name, Type: result.Type}
	}
	defer p.stop()
	if !c.From {
		return s.conn.CopyOut(options.Format == copyio.Binary, len(columns), func(data io.Writer) error { return p.copyTo(c, columns, options, data) })
	}
	for i := range c.Table.Columns {
		column := &c.Table.Columns[i]
		if at := slices.IndexFunc(columns, func(c copyio.Column) bool { return c.Name == column.Name }); options.HasDefault() && at >= 0 && !column.Dropped {
			if columns[at].Default, err = s.writes.Default(column); err != nil {
				return err
			}
		}
	}
	if s.checkWritable(c.Statement) != nil {
		return s.refuseIfReadOnly("COPY FROM")
	}
	return s.conn.CopyIn(s.Context(), options.Format == copyio.Binary, len(columns), func(data io.Reader) error { return p.copyFrom(c, columns, options, data) })
}

func (p *portal) copyFrom(c *command.Copy, columns []copyio.Column, options *copyio.Options, data io.Reader) error {
	reader, err := copyio.NewReader(data, c.Table.Name, columns, options, p.session)
	if err != nil {
		return err
	}
	defer reader.Close()
	inRow := false // whether an error is the fault of the row last read
	feed := func(row []types.Value) (ok bool, err error) {
		inRow, err = reader.Next(row)
		return inRow, err
	}
	if err = p.startQuery(c.Statement, feed); err == nil {
		p.count, err = p.advance(1, math.MaxInt64, skip)
	}
	if err != nil && inRow {
		located := *sqlerr.From(err)
		located.Where = reader.Where()
		return &located
	}
	return err
}

func (p *portal) copyTo(c *command.Copy, columns []copyio.Column, options *copyio.Options, data io.Writer) error {
	writer, err := copyio.NewWriter(data, columns, options, p.session)
	if err != nil {
		return err
	}
	if err := p.startQuery(c.Statement, nil); err != nil {
		return err
	}
	if p.count, err = p.advance(1, math.MaxInt64, writer.Write); err != nil {
		return err
	}
	return writer.Close()
}

func skip([]types.Value) error { return nil }
