// Package batch serves like calls together when they overlap in time. A database
// spends more on a commit than on a statement, and more on a statement than on a row.
package batch

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// Timeout bounds a batch, which no one caller may call off. It includes the
// wait, so that a line behind a dead database drains.
const Timeout = 30 * time.Second

// patience is how long a batch waits for one that is stuck, as on a connection
// that has gone silent, before it begins beside it.
const patience = 50 * time.Millisecond

var errPanic = errors.New("a call that was served with this one panicked")

// Lines runs one batch at a time for each key. There is no timer: a lone call
// waits for nobody, and under load the next batch gathers while the last runs.
// A call never joins a batch that has begun, so it sees all that came before it.
// The zero value is ready.
type Lines[Key comparable, Call any] struct {
	// Most bounds a batch, and so what it locks and holds in memory. The default is 64.
	Most int
	// Crowd, if set, is how many waiting calls may begin a second batch beside the first.
	Crowd int
	// Exclusive keeps a batch waiting for its turn, however long that takes.
	Exclusive bool

	mu    sync.Mutex
	lines map[Key]*line[Call]
}

type line[Call any] struct {
	running int
	waiting []*batch[Call]
	// gathering is the batch that calls join, until it is full or begins.
	gathering *batch[Call]
}

type batch[Call any] struct {
	calls      []Call
	err        error
	turn, done chan struct{}
}

// Do returns once a batch that holds call has run, with that batch's error.
// A batch runs its first caller's serve, so those of one key must be alike.
func (ls *Lines[Key, Call]) Do(ctx context.Context, key Key, call Call, serve func(context.Context, []Call) error) error {
	l, b, first := ls.join(key, call)
	if !first {
		<-b.done
		return b.err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	ls.begin(l, b)
	defer ls.finish(key, l, b)
	b.err = serve(ctx, b.calls)
	return b.err
}

func (ls *Lines[Key, Call]) join(key Key, call Call) (l *line[Call], b *batch[Call], first bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l = ls.lines[key]
	if l == nil {
		if ls.lines == nil {
			ls.lines = map[Key]*line[Call]{}
		}
		l = &line[Call]{}
		ls.lines[key] = l
	}
	first = l.gathering == nil || len(l.gathering.calls) == cmp.Or(ls.Most, 64)
	if first {
		l.gathering = &batch[Call]{err: errPanic, turn: make(chan struct{}, 1), done: make(chan struct{})}
		l.waiting = append(l.waiting, l.gathering)
	}
	l.gathering.calls = append(l.gathering.calls, call)
	ls.advance(l)
	return l, l.gathering, first
}

// begin waits for b's turn, and closes it to further calls.
func (ls *Lines[Key, Call]) begin(l *line[Call], b *batch[Call]) {
	var overdue <-chan time.Time
	if len(b.turn) == 0 && !ls.Exclusive {
		overdue = time.After(patience)
	}
	select {
	case <-b.turn:
	case <-overdue:
	}
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if i := slices.Index(l.waiting, b); i >= 0 {
		l.running, l.waiting = l.running+1, slices.Delete(l.waiting, i, i+1)
	}
	if l.gathering == b {
		l.gathering = nil
	}
}

func (ls *Lines[Key, Call]) finish(key Key, l *line[Call], b *batch[Call]) {
	close(b.done)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	l.running--
	ls.advance(l)
	if l.running == 0 {
		delete(ls.lines, key)
	}
}

// advance gives the next batch its turn, if it may have it.
func (ls *Lines[Key, Call]) advance(l *line[Call]) {
	if len(l.waiting) > 0 && (l.running == 0 || l.running == 1 && ls.Crowd > 0 && len(l.waiting[0].calls) >= ls.Crowd) {
		l.waiting[0].turn <- struct{}{}
		l.running, l.waiting = l.running+1, l.waiting[1:]
	}
}
