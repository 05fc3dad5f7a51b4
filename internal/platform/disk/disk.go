// Package disk looks at file systems, and reads and writes sizes as people do.
package disk

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// Volume is the file system that a folder is on.
type Volume struct {
	// Free is what a user other than root may still write.
	Free, Total        Bytes
	InMemory, IsRemote bool
}

// Bytes is a size.
type Bytes int64

// The units.
const (
	KiB Bytes = 1 << (10 * (iota + 1))
	MiB
	GiB
)

// String rounds down, so that nothing shows as at a limit before it is.
func (b Bytes) String() string {
	unit, name := KiB, " KiB"
	switch {
	case b >= GiB:
		unit, name = GiB, " GiB"
	case b >= MiB:
		unit, name = MiB, " MiB"
	}
	return strconv.FormatFloat(float64(b/unit*10+b%unit*10/unit)/10, 'f', -1, 64) + name
}

var (
	written = regexp.MustCompile(`^(\d+(?:\.\d+)?)\s*([kmgt])(b|i|ib)?$`)
	errForm = errors.New("must be a size with its unit, such as 500MB or 20GiB, from 1 KB to 1000 TB")
)

// ParseBytes reads "500MB", "1.5 GiB" or "20g". KB, MB, GB and TB are powers of
// 1000, and the rest of 1024. A bare number is refused: 20 could be bytes or gigabytes.
func ParseBytes(s string) (Bytes, error) {
	m := written.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if m == nil {
		return 0, errForm
	}
	n, _ := strconv.ParseFloat(m[1], 64) // out of range gives +Inf
	base := 1024.0
	if m[3] == "b" {
		base = 1000
	}
	for range strings.Index("kmgt", m[2]) + 1 {
		n *= base
	}
	if n < 1e3 || n > 1e15 {
		return 0, errForm
	}
	return Bytes(n), nil
}
