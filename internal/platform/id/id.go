// Package id mints identifiers that sort by time, so that new rows land at the
// end of an index and an age is a range of ids.
package id

import (
	"cmp"
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"regexp"
	"strings"
	"sync/atomic"
	"time"
)

// The alphabet is in ASCII order and leaves out letters that are misread.
var encoding = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// New returns prefix, an underscore and 24 characters: the time in
// microseconds, then 64 random bits.
func New(prefix string, now time.Time) string {
	var raw [15]byte
	stamp(&raw, now)
	_, _ = rand.Read(raw[7:]) // never fails
	return prefix + "_" + encoding.EncodeToString(raw[:])
}

// Floor sorts before every id minted at t or later, and after all older ones.
func Floor(prefix string, t time.Time) string {
	var raw [15]byte
	stamp(&raw, t)
	return prefix + "_" + encoding.EncodeToString(raw[:])
}

// Time returns the instant at which an id was minted, if s is an id.
func Time(s string) (time.Time, bool) {
	_, code, _ := strings.Cut(s, "_")
	raw, err := encoding.DecodeString(code)
	if err != nil || len(raw) != 15 {
		return time.Time{}, false
	}
	return time.UnixMicro(int64(binary.BigEndian.Uint64(raw) >> 8)), true
}

// Is reports whether s has the form of an id, in any letter case.
func Is(s string) bool {
	_, ok := Time(strings.ToLower(s))
	return ok
}

const maxSlugStem = 40

var notSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug returns a name, or else the fallback, as it can stand in a URL. It always
// ends in eight random characters: slugs are unique across owners, and a clash
// would tell one owner what another has named things.
func Slug(name, fallback string) string {
	stem := notSlug.ReplaceAllString(strings.ToLower(name), "-")
	stem = strings.Trim(stem[:min(len(stem), maxSlugStem)], "-")
	var raw [5]byte
	_, _ = rand.Read(raw[:])
	return cmp.Or(stem, fallback) + "-" + encoding.EncodeToString(raw[:])
}

// Match returns the thing whose id or slug is key, or else all that have it as
// their name, in any letter case.
func Match[T any](things []T, key string, names func(T) (id, slug, name string)) (found []T) {
	for _, thing := range things {
		switch id, slug, name := names(thing); {
		case strings.EqualFold(key, id), strings.EqualFold(key, slug):
			return []T{thing}
		case strings.EqualFold(key, name):
			found = append(found, thing)
		}
	}
	return found
}

func stamp(raw *[15]byte, t time.Time) {
	binary.BigEndian.PutUint64(raw[:], uint64(max(t.UnixMicro(), 0))<<8)
}

// Sequence hands out instants that never repeat, so that things made within
// one tick of a coarse clock keep their order. The zero value is ready.
type Sequence struct{ last atomic.Int64 }

// Next returns now, or a microsecond after the last result if that is later.
func (s *Sequence) Next(now time.Time) time.Time {
	for {
		last := s.last.Load()
		if next := max(now.UnixMicro(), last+1); s.last.CompareAndSwap(last, next) {
			return time.UnixMicro(next).UTC()
		}
	}
}
