package db

import (
	"context"
	"errors"
	"time"
)

// callTimeout bounds a query, and each round trip of a transaction. It outlasts the ten
// seconds for which a frozen replica keeps its locks, and lets work go on within thirty.
var callTimeout = 15 * time.Second

var errNoAnswer = errors.New("the database did not answer in time")

type patienceKey struct{}

// WithPatience returns a context in which a query may take as long as limit, for one that reads all that there is.
func WithPatience(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, limit)
}

// bounded gives one call its deadline.
func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	limit, ok := ctx.Value(patienceKey{}).(time.Duration)
	if !ok {
		limit = callTimeout
	}
	return context.WithTimeoutCause(ctx, limit, errNoAnswer)
}

// unanswered reports whether a call in a bounded context failed for its deadline.
func unanswered(ctx context.Context, err error) bool {
	return err != nil && errors.Is(context.Cause(ctx), errNoAnswer)
}
