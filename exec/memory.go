package exec

import (
	"unsafe"

	"vorodb/internal/sqlerr"
	"vorodb/internal/types"
)

// budget is the memory of one portal or one parse, within the limit for a query and that for all queries. It is a run.Budget.
type budget struct {
	server  *Server
	held    int64
	scratch int64 // the part of held that is for the largest call of a function so far
}

func (b *budget) Reserve(bytes int64) error {
	config := &b.server.config
	if b.held+bytes > config.QueryMemory {
		return outOfMemory("A query may hold %d MB.", config.QueryMemory).WithHint("The server's --query-memory sets the limit.")
	}
	if b.server.queryMemory.Add(bytes) > config.TotalQueryMemory {
		b.server.queryMemory.Add(-bytes)
		return outOfMemory("All queries together may hold %d MB.", config.TotalQueryMemory).WithHint("The server's --total-query-memory sets the limit.")
	}
	b.held += bytes
	return nil
}

func (b *budget) Release(bytes int64) {
	if bytes != 0 {
		b.held -= bytes
		b.scratch = min(b.scratch, b.held)
		b.server.queryMemory.Add(-bytes)
	}
}

// Hold charges the running statement for a function's scratch memory, if that is the most that one has needed.
func (s *Session) Hold(bytes int) error {
	b := s.charged
	if more := int64(bytes) - b.scratch; more > 0 {
		if err := b.Reserve(more); err != nil {
			return err
		}
		b.scratch += more
	}
	return nil
}

func outOfMemory(detail string, limit int64) *sqlerr.Error {
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory").WithDetail(detail, limit>>20)
}

// keep returns a copy of a row that shares no memory with a page, and charges for it.
func (b *budget) keep(row []types.Value) ([]types.Value, error) {
	kept := make([]types.Value, len(row))
	size := int(unsafe.Sizeof(row))
	for i, v := range row {
		kept[i] = v.Clone()
		size += int(unsafe.Sizeof(v)) + v.Len()
	}
	return kept, b.Reserve(int64(size))
}
