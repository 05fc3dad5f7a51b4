package db

import (
	"context"
	"errors"
	"sync"

	"github.com/switchboard/switchboard/internal/platform/batch"
)

const (
	// maxGroup bounds how long the first job of a group waits for the last.
	maxGroup = 256
	// crowd is how many waiting jobs are worth a second commit beside the
	// first. With fewer, two small groups cost more than they gain.
	crowd = 16
)

var errClosed = errors.New("the database is closed")

// job is one caller's share of a group commit: statements, or a function.
type job struct {
	ctx   context.Context
	stmts []*Stmt
	fn    func(session) error
	err   error
}

// writer is group commit: whatever is waiting is committed at once.
type writer struct {
	// commit returns an error if the whole group is lost, and sets err on a job that fails alone.
	commit func(context.Context, []*job) error
	line   batch.Lines[struct{}, *job]
	mu     sync.RWMutex // each job takes it shared, and stop takes it alone
	closed bool
}

// newWriter takes a crowd for a database that can work on two groups at once, and 0 for another.
func newWriter(commit func(context.Context, []*job) error, crowd int) *writer {
	return &writer{commit: commit, line: batch.Lines[struct{}, *job]{Most: maxGroup, Crowd: crowd, Exclusive: crowd == 0}}
}

func (w *writer) submit(j *job) error {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.closed {
		return unavailable(errClosed)
	}
	if err := w.line.Do(j.ctx, struct{}{}, j, w.commit); err != nil {
		return err
	}
	return j.err
}

func (w *writer) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
}

// Crowd is the batch.Lines.Crowd for groups that each take a transaction. SQLite
// has one writer, so there a second group would only make both smaller.
func (d *DB) Crowd() int { return d.crowd }
