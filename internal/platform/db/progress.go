package db

import "context"

type progressKey struct{}

// WithProgress returns a context in which each query and Tx that the database
// has answered calls answered. That tells long work from work that is stuck.
func WithProgress(ctx context.Context, answered func()) context.Context {
	return context.WithValue(ctx, progressKey{}, answered)
}

// progressed reports a call that ended with err, and returns err.
func progressed(ctx context.Context, err error) error {
	if answered, ok := ctx.Value(progressKey{}).(func()); ok && err == nil {
		answered()
	}
	return err
}
