package doctor

import (
	"testing"

	"github.com/switchboard/switchboard/internal/platform/disk"
)

// A test cannot fill a disk without privileges, so this takes the figure as given.
func TestRoom(t *testing.T) {
	for free, want := range map[disk.Bytes]Finding{
		99 << 20:  {Status: Fault, Detail: "/data has 99 MiB free", Advice: "Free some."},
		100 << 20: {Status: Warning, Detail: "/data has 100 MiB free", Advice: "Free some."},
		3 << 29:   {Status: OK, Detail: "/data has 1.5 GiB free"},
	} {
		if got := (section{}).free("/data", disk.Volume{Free: free}, free < leastTemp, "Free some."); got[0] != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}
