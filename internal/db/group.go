package db

import (
	"context"
	"errors"
	"sync"
)

// maxGroup bounds how long the first job of a group waits for the last.
const maxGroup = 256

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
	mu      sync.RWMutex // held shared to send on jobs, exclusively to close it
	closed  bool
	jobs    chan *job
	stopped chan struct{}
}

// startWriter calls commit with each group. It sets err on the jobs that fail.
func startWriter(commit func([]*job)) *writer {
	w := &writer{jobs: make(chan *job, 4*maxGroup), stopped: make(chan struct{})}
	go func() {
		defer close(w.stopped)
		group := make([]*job, 0, maxGroup)
		for first := range w.jobs {
			group = append(group, first)
			for len(group) < maxGroup && len(w.jobs) > 0 {
				group = append(group, <-w.jobs)
			}
			commit(group)
			for _, j := range group {
				close(j.done)
			}
			clear(group)
			group = group[:0]
		}
	}()
	return w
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
		return nil
	case <-j.ctx.Done():
		return j.ctx.Err()
	}
}

func (w *writer) stop() {
	w.mu.Lock()
	if !w.closed {
		w.closed = true
		close(w.jobs)
	}
	w.mu.Unlock()
	<-w.stopped
}

func failAll(group []*job, err error) {
	for _, j := range group {
		j.err = err
	}
}
