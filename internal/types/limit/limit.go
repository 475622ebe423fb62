// Package limit keeps the work on one value within its statement's time and memory.
//
// The executor looks for a cancel between rows, and counts the values that functions return. That leaves what
// happens within a call. A loop that can run for more than about a second calls one of these functions at each step,
// which costs a few nanoseconds. One that builds a value calls Check, and one that needs other memory Hold.
package limit

import (
	"slices"

	"vorodb/internal/sqlerr"
)

// MaxValueSize bounds the bytes of one value that is built or printed.
const MaxValueSize = 256 << 20

// Env is the statement that work is done for. A nil Env is never cancelled and has no budget.
type Env interface {
	// Interrupted returns an error once the statement is cancelled or has timed out.
	Interrupted() error
	// Hold says that a call needs so many bytes in all, and fails if the query cannot have them.
	// The statement is charged for its largest call until it ends, so nothing is given back.
	Hold(bytes int) error
}

// Err returns an error once the statement is cancelled.
func Err(env Env) error {
	if env == nil {
		return nil
	}
	return env.Interrupted()
}

// Hold is Err for work that needs so many bytes in all. Only whole megabytes are charged.
func Hold(env Env, bytes int) error {
	if bytes &^= 1<<20 - 1; bytes > 0 && env != nil {
		if err := env.Hold(bytes); err != nil {
			return err
		}
	}
	return Err(env)
}

// Check is Hold for a value that has grown, or is about to grow, to a size. It refuses one that is too large.
func Check(env Env, size int) error {
	if size > MaxValueSize {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
			WithDetail("A value may take at most %d bytes.", MaxValueSize)
	}
	return Hold(env, size)
}

// Sort is slices.SortFunc, except that a cancel leaves s in any order.
func Sort[T any](env Env, s []T, compare func(a, b T) int) (err error) {
	slices.SortFunc(s, func(a, b T) int {
		if err = Err(env); err != nil {
			return 0 // equal elements take one more pass
		}
		return compare(a, b)
	})
	return err
}
