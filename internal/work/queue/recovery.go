package queue

import (
	"strings"
	"time"
)

const (
	// longestRecovery is how long a debounce may last for the sake of a recovery. It
	// outlasts a rate limit of an hour, and the time that the server was down is not counted.
	longestRecovery = 2 * time.Hour
	recheckRecovery = 5 * time.Second
)

// quietAt returns when a debounce that began at since ends. That is until, unless until has
// passed and the topic's origin is behind: what is missing may supersede or cancel the todo.
func (c *Change) quietAt(topic string, since, until time.Time) (_ time.Time, err error) {
	if until.After(c.now) || min(c.now.Sub(since), c.now.Sub(c.q.startedAt)) >= longestRecovery {
		return until, nil
	}
	originID, _, _ := strings.Cut(topic, " ")
	behind, known := c.behind[originID]
	if !known {
		if behind, err = c.q.Behind(c.ctx, c.Tx, originID); err != nil {
			return until, err
		}
		if c.behind == nil {
			c.behind = map[string]bool{}
		}
		c.behind[originID] = behind
	}
	if behind {
		return c.now.Add(recheckRecovery), nil
	}
	return until, nil
}
