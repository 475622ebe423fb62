package indexes

import (
	"cmp"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"vorodb/internal/sqlerr"
)

// A long search is bound by what one core gets from memory, so it takes the help of idle ones. Its work is cut into
// tasks. Each member of the team collects by itself, and between tasks hands in what it has found and learns the
// team's bound. A helper that no core gets to in time is not waited for.

// Job is work that Share spreads over a team.
type Job interface {
	// Work does the tasks that s.NextTask gives, and offers rows to s. Member 0 is the caller of Share.
	Work(member int, s *Search) error
}

// wakeCost is about the nanoseconds that a team loses for each of its members. Tests lower it.
var wakeCost = 15_000.0

// longSearches counts the goroutines in searches that could use help, so that a busy server starts no helpers.
var longSearches atomic.Int64

// tasks is the numbers from next up to end.
type tasks struct{ next, end int }

func (t *tasks) take() (task int, ok bool) {
	t.next++
	return t.next - 1, t.next <= t.end
}

type team struct {
	job     Job
	helpers []*Search
	working atomic.Int32
	done    sync.WaitGroup

	mu sync.Mutex
	tasks
	best   Collector
	joined int
	err    error
}

// NextTask returns the number of the next task of the present Share, if any is left.
func (s *Search) NextTask() (task int, ok bool) {
	t := s.team
	if t == nil {
		return s.tasks.take()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	s.handIn(&t.best)
	return t.take()
}

// mostHelpers returns the number of helpers with which work of some cost is done soonest.
func mostHelpers(cost float64) int { return min(int(math.Sqrt(cost/wakeCost)), 64) - 1 }

// Share does a job of count tasks, which would take one core about cost nanoseconds.
func (s *Search) Share(job Job, count int, cost float64) error {
	helpers := min(mostHelpers(cost), count-1)
	if helpers > 0 && s.Concurrent && s.IO == nil { // a counter must see pages in order
		helpers = min(helpers, runtime.GOMAXPROCS(0)-int(longSearches.Add(1)))
		defer longSearches.Add(-1)
		if helpers > 0 {
			return s.lead(job, count, helpers)
		}
	}
	s.tasks = tasks{0, count}
	return job.Work(0, s)
}

func (s *Search) lead(job Job, count, helpers int) (err error) {
	longSearches.Add(int64(helpers))
	defer longSearches.Add(-int64(helpers))
	for len(s.helpers) < helpers {
		s.helpers = append(s.helpers, new(Search))
	}
	t := &team{job: job, helpers: s.helpers, tasks: tasks{0, count}, best: s.Collector}
	s.team, s.heap = t, s.spareHeap[:0]
	for _, h := range s.helpers[:helpers] {
		heap := h.heap[:0]
		*h = *s
		h.heap, h.Stats, h.helpers = heap, Stats{}, nil
	}
	for range helpers {
		go t.help()
	}
	go func() {}() // the newest goroutine is kept for this core, and other cores sleep before they take it
	defer func() { err = t.disband(s, err) }()
	return job.Work(0, s)
}

func (t *team) help() {
	t.mu.Lock()
	if t.next >= t.end {
		t.mu.Unlock()
		return
	}
	t.joined++
	member := t.joined
	t.working.Add(1)
	t.done.Add(1)
	t.mu.Unlock()

	var err error
	defer func() {
		t.mu.Lock()
		t.err, t.end = cmp.Or(t.err, err), 0
		t.mu.Unlock()
		t.done.Done()
		t.working.Add(-1)
	}()
	defer sqlerr.Catch(&err)
	err = t.job.Work(member, t.helpers[member-1])
}

// disband waits for the helpers that have joined, and leaves in s what all have found.
func (t *team) disband(s *Search, err error) error {
	t.mu.Lock()
	t.end = 0
	t.mu.Unlock()
	// The last task is nearly done, and sleeping for it would take longer.
	for began := time.Now(); t.working.Load() > 0 && time.Since(began) < 100*time.Microsecond; {
		continue
	}
	t.done.Wait()
	for _, h := range t.helpers[:t.joined] {
		h.handIn(&t.best)
		s.Stats.Add(h.Stats)
	}
	s.handIn(&t.best)
	s.team, s.spareHeap, s.Collector = nil, s.heap, t.best
	return cmp.Or(err, t.err)
}
