package exec

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"vorodb/internal/sqlerr"
	"vorodb/wire"
)

// maxShownQuery bounds a query's text in pg_stat_activity and in the log.
const maxShownQuery = 1024

var (
	errCanceled         = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request")
	errStatementTimeout = sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout")
)

// activity is the part of a session that other goroutines see. The session's own may read it without the mutex.
type activity struct {
	mu sync.Mutex
	// One context serves all statements until one is cancelled, so that starting a statement allocates nothing.
	ctx     context.Context
	cancel  context.CancelCauseFunc
	stopped atomic.Bool // ctx is cancelled

	running     bool
	status      wire.Status
	query       string
	application string
	queryStart  time.Time
	txStart     time.Time // zero outside a transaction
	stateChange time.Time

	timer    *time.Timer
	deadline time.Time // of the running statement, or zero
}

func (a *activity) renew() {
	a.ctx, a.cancel = context.WithCancelCause(context.Background())
	a.stopped.Store(false)
}

func (a *activity) stop(cause error) {
	a.cancel(cause)
	a.stopped.Store(true)
}

// Cancel stops the running statement. Like PostgreSQL, a session that is waiting for its client ignores it.
func (s *Session) Cancel() {
	a := &s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running {
		a.stop(errCanceled)
	}
}

func (a *activity) expire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.deadline.IsZero() && !time.Now().Before(a.deadline) { // else the timer was for an earlier statement
		a.stop(errStatementTimeout)
	}
}

// enter marks the start of work on a query, and starts the statement's clock unless an earlier message has.
func (s *Session) enter(query string) error {
	a := &s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	a.query = query
	if !a.running {
		if a.ctx.Err() != nil {
			a.renew()
		}
		a.running, a.queryStart = true, time.Now()
		a.stateChange = a.queryStart
		s.startClock(a.queryStart)
	}
	if a.txStart.IsZero() {
		a.txStart = a.queryStart
	}
	return s.conn.Err() // a Terminate that came just before found nothing to cancel
}

// startClock starts timing a statement. The caller holds the activity's mutex.
func (s *Session) startClock(now time.Time) {
	a := &s.activity
	s.clock, a.deadline = now, time.Time{}
	limit := s.settings.StatementTimeout
	if limit == 0 {
		return
	}
	if a.deadline = now.Add(limit); a.timer == nil {
		a.timer = time.AfterFunc(limit, a.expire)
	} else {
		a.timer.Reset(limit)
	}
}

// leave marks the end of work: the session is about to wait for its client.
func (s *Session) leave() {
	s.trees.Release(s.trees.held)
	a := &s.activity
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running {
		a.stateChange = s.clock
	}
	a.running, a.deadline = false, time.Time{}
	a.status, a.application = s.status(), s.settings.ApplicationName
	if len(a.query) > 16*maxShownQuery { // not to keep a huge query alive
		a.query = strings.Clone(shorten(a.query))
	}
	if a.timer != nil {
		a.timer.Stop()
	}
}

// finishStatement reports a statement that has ended, and gives the next one in the same batch its own time.
func (s *Session) finishStatement(text string, failed bool) {
	now := time.Now()
	took, config := now.Sub(s.clock), &s.server.config
	if config.Observe != nil {
		config.Observe(took, failed)
	}
	if config.SlowQuery > 0 && took >= config.SlowQuery {
		c := s.catalog()
		s.server.log.Warn("slow statement", "pid", s.id, "user", c.NameOf(s.login), "database", c.NameOf(s.database),
			"duration", took, "failed", failed, "query", withoutPassword(text))
	}
	s.activity.mu.Lock()
	defer s.activity.mu.Unlock()
	s.startClock(now)
}

// withoutPassword shortens a query, and ends it at the word that would stand before a password.
func withoutPassword(query string) string {
	const word = "password"
	query = shorten(query)
	for i := range len(query) - len(word) {
		if strings.EqualFold(query[i:i+len(word)], word) {
			return query[:i+len(word)] + " ..."
		}
	}
	return query
}

func shorten(query string) string {
	return strings.ToValidUTF8(query[:min(len(query), maxShownQuery)], "")
}

// IdleLimit returns how long the session may wait for its client.
func (s *Session) IdleLimit() (time.Duration, error) {
	if s.activity.running {
		s.leave()
	}
	if s.tx.open() {
		return s.settings.IdleInTransactionTimeout, errIdleInTransaction
	}
	return s.settings.IdleSessionTimeout, errIdleSession
}

var (
	errIdleInTransaction  = sqlerr.New(sqlerr.IdleInTransactionSessionTimeout, "terminating connection due to idle-in-transaction timeout")
	errIdleSession        = sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	errTransactionTimeout = sqlerr.New(sqlerr.TransactionTimeout, "terminating connection due to transaction timeout")
)
