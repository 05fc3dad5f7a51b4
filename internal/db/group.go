package db

import (
	"context"
	"errors"
	"sync"
)

const (
	// maxGroup bounds how long the first job of a group waits for the last.
	maxGroup = 256
	// crowd is how many waiting jobs are worth a second commit beside the
	// first. With fewer, two small groups cost more than they gain.
	crowd = 32
)

var errClosed = errors.New("the database is closed")

// job is one caller's share of a group commit: statements, or a function.
type job struct {
	ctx   context.Context
	stmts []*Stmt
	fn    func(session) error
	err   error
	done  chan struct{}
}

// writer is group commit. One goroutine takes whatever is waiting and commits
// it at once. There is no timer: a lone write waits for nobody, and under load
// the next group gathers during the sync of the last.
type writer struct {
	commit  func([]*job)
	mu      sync.RWMutex // held shared to send on the channels, exclusively to close them
	closed  bool
	jobs    chan *job
	crowded chan struct{}
	running sync.WaitGroup
}

// startWriter calls commit with each group. It sets err on the jobs that fail.
func startWriter(commit func([]*job)) *writer {
	w := &writer{commit: commit, jobs: make(chan *job, 4*maxGroup), crowded: make(chan struct{})}
	w.running.Go(func() {
		for first := range w.jobs {
			w.commitWaiting(first)
		}
	})
	return w
}

// overlap lets a crowd commit while another group is under way, for a database
// that can work on both.
func (w *writer) overlap() {
	w.running.Go(func() {
		for range w.crowded {
			w.commitWaiting()
		}
	})
}

func (w *writer) commitWaiting(group ...*job) {
	for more := true; more && len(group) < maxGroup; {
		select {
		case j, open := <-w.jobs:
			if more = open; open {
				group = append(group, j)
			}
		default:
			more = false
		}
	}
	if len(group) > 0 {
		w.commit(group)
	}
	for _, j := range group {
		close(j.done)
	}
}

func (w *writer) submit(j *job) error {
	j.done = make(chan struct{})
	if err := w.enqueue(j); err != nil {
		return unavailable(err)
	}
	<-j.done
	return j.err
}

func (w *writer) enqueue(j *job) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return errClosed
	}
	select {
	case w.jobs <- j:
	case <-j.ctx.Done():
		return j.ctx.Err()
	}
	if len(w.jobs) >= crowd {
		select {
		case w.crowded <- struct{}{}:
		default:
		}
	}
	return nil
}

func (w *writer) stop() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.jobs)
		close(w.crowded)
	}
	w.mu.Unlock()
	w.running.Wait()
}

func failAll(group []*job, err error) {
	for _, j := range group {
		j.err = err
	}
}
