// Package version says which build this is.
package version

import (
	"runtime/debug"
	"sync"
)

// stamp is set through the linker by scripts/release and the Dockerfile.
var stamp string

// String is the release's stamp. Without one it is the module's version, which
// the Go tool takes from the tag or the commit, or "devel" if it saw neither.
func String() string { return find() }

var find = sync.OnceValue(func() string {
	if stamp != "" {
		return stamp
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
})
