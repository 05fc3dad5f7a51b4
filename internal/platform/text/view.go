package text

import (
	"strings"
	"unsafe"
)

// View reads b as a string without copying it. Whatever is cut from the result
// points into b too, and must not outlive it.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Body is a View of a delivery's body, without the byte order mark that some
// senders put first.
func Body(b []byte) string { return strings.TrimPrefix(View(b), "\uFEFF") }
