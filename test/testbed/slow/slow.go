// Package slow leaves tests out of go test -short. It is for those that are slow
// by nature: they run programs, wait in real time, or need a great deal of data.
// Under CI it leaves out nothing, so that no test goes missing unseen.
package slow

import (
	"flag"
	"os"
	"testing"
)

func leftOut() bool { return testing.Short() && os.Getenv("CI") == "" }

// Test skips a test in a short run. why says what makes it slow.
func Test(t testing.TB, why string) {
	t.Helper()
	if leftOut() {
		t.Skip("too slow for -short: " + why)
	}
}

// Suite is Test for a whole package, whose TestMain calls it before m.Run. It
// reports whether the tests are skipped, and so need no set-up.
func Suite() (skipped bool) {
	flag.Parse()
	return leftOut() && flag.Set("test.skip", ".") == nil
}
