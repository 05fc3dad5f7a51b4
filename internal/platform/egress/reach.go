package egress

import (
	"context"
	"errors"
)

// Reach does all that Do would before it sends: it resolves the host, applies
// the guard, connects and, for https, shakes hands. Then it hangs up, so the
// receiver sees no request. The error is always an *Error.
func (c *Client) Reach(ctx context.Context, rawURL string) error {
	t, addrs, refused := c.admit(ctx, rawURL)
	if refused != nil {
		return refused
	}
	conn, err := c.connect(context.WithValue(ctx, routeKey{}, &route{call: ctx, target: t, addrs: addrs}), "", "")
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &Error{Class: ClassTimeout}
	}
	return err
}
