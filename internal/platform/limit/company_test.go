package limit

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestHeavyWorkRestsOnlyInCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := &Turns{Total: 1, Company: &Company{PersonOf: func(ownerID string) string { return strings.TrimSuffix(ownerID, "'s team") }}}
		// waitAfter has the busy owner work for so long, and returns how long the next owner then waits.
		waitAfter := func(work time.Duration, next string) time.Duration {
			turns.Company.Calls("busy")
			leave := turns.Enter("busy")
			time.Sleep(work)
			leave()
			began := time.Now()
			turns.Enter(next)()
			defer time.Sleep(2 * lately)
			return time.Since(began)
		}
		for name, c := range map[string]struct {
			company, next string
			work, want    time.Duration
		}{
			"alone":            {"busy", "busy", 10 * time.Millisecond, 0},
			"their own team":   {"busy's team", "busy", 10 * time.Millisecond, 0},
			"in company":       {"modest", "busy", 10 * time.Millisecond, 30 * time.Millisecond},
			"another's turn":   {"modest", "modest", 10 * time.Millisecond, 0},
			"light work":       {"modest", "busy", time.Millisecond / 2, 0},
			"a long turn":      {"modest", "busy", lately, longestRest},
			"the company left": {"modest", "busy", 2 * lately, 0},
		} {
			turns.Company.Calls(c.company)
			if got := waitAfter(c.work, c.next); got != c.want {
				t.Errorf("%s: waited %v, want %v", name, got, c.want)
			}
		}
		if held, _ := turns.Load(); held != 0 || len(turns.owners) != 0 {
			t.Errorf("%d is still held, by %d owners", held, len(turns.owners))
		}
	})
}
