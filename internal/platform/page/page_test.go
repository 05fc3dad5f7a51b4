package page

import (
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
)

// FuzzCursor checks that any cursor is refused by name, or is a place in the
// order of ids that agrees with its time.
func FuzzCursor(f *testing.F) {
	minted := id.New("td", time.Date(2027, 1, 2, 3, 4, 5, 6000, time.UTC))
	for _, seed := range []string{minted, minted + "0", minted[:12], strings.ToUpper(minted), "_", "~", "td_" + strings.Repeat("z", 24), minted[:9] + "\n" + minted[9:]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cursor string) {
		before, at, err := Request{Cursor: cursor}.Before()
		switch {
		case err != nil:
			if !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), "cursor: ") {
				t.Fatalf("refused with %v", err)
			}
		case cursor == "":
			if before <= minted || !at.After(time.Now()) {
				t.Fatalf("the first page ends at %q, %v", before, at)
			}
		default:
			// The first eleven characters after the prefix hold only the time.
			prefix, _, _ := strings.Cut(cursor, "_")
			if floor := id.Floor(prefix, at); !strings.HasPrefix(before, floor[:len(prefix)+12]) {
				t.Fatalf("%q is not an id of %v", before, at)
			}
		}
	})
}
