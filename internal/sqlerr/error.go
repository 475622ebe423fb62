// Package sqlerr holds the errors and notices that reach a client, each with PostgreSQL's SQLSTATE.
package sqlerr

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
)

// Code is a five-character SQLSTATE.
type Code string

// Error is an error or a notice, with the fields of the protocol's ErrorResponse.
type Error struct {
	Code     Code
	Message  string
	Detail   string
	Hint     string
	Position int    // 1-based byte offset in the query text, or 0; the session turns it into characters
	Where    string // what was being done, such as the line of a COPY
	Routine  string // some drivers test it to tell errors with one SQLSTATE apart

	Schema, Table, Column, Constraint string

	cause error
}

// New formats an error as fmt.Errorf does, %w included.
func New(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Unsupported refuses a feature by its name.
func Unsupported(format string, args ...any) *Error {
	return New(FeatureNotSupported, format+" is not supported", args...)
}

// From returns the Error in err's chain. An ended context is a cancelled query, and anything else an internal error.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return New(QueryCanceled, "canceling statement due to user request")
	}
	return New(InternalError, "%w", err)
}

// Is reports whether err carries the SQLSTATE code.
func Is(err error, code Code) bool { return err != nil && From(err).Code == code }

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// WithDetail sets the detail and returns e.
func (e *Error) WithDetail(format string, args ...any) *Error {
	e.Detail = fmt.Sprintf(format, args...)
	return e
}

// WithHint sets the hint and returns e.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// At points e at a 0-based byte offset of the query text, unless it points somewhere already.
// The parser's -1, for no location, leaves it as it is.
func (e *Error) At(offset int) *Error {
	if e.Position == 0 {
		e.Position = offset + 1
	}
	return e
}

// Catch, when deferred, turns a panic into an error. It is for goroutines that no connection's guard covers.
func Catch(err *error) {
	if r := recover(); r != nil {
		*err = New(InternalError, "%v", r).WithDetail("%s", debug.Stack())
	}
}
