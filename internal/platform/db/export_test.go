package db

import (
	"testing"
	"time"
)

// ShortenCalls is for a test that does not run in parallel.
func ShortenCalls(t *testing.T, limit time.Duration) {
	usual := callTimeout
	callTimeout = limit
	t.Cleanup(func() { callTimeout = usual })
}
