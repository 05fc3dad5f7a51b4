package sso

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Allow is the addresses and domains whose people may make an account.
type Allow []string

var allowEntry = regexp.MustCompile(`^([^@*]+@)?[a-z0-9-]+(\.[a-z0-9-]+)*$`)

// ParseAllow reads a list with commas or spaces between its entries.
func ParseAllow(list string) (Allow, error) {
	entries := strings.FieldsFunc(lowerASCII(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	for i, entry := range entries {
		entries[i] = strings.TrimPrefix(entry, "@")
	}
	if len(entries) == 0 || slices.ContainsFunc(entries, func(entry string) bool { return !allowEntry.MatchString(entry) }) {
		return nil, errors.New("must be addresses and domains without wildcards, such as ops@example.org,example.com; leave it unset for invited people only")
	}
	return entries, nil
}

// Admits reports whether the address, or exactly its domain, is on the list.
func (a Allow) Admits(address string) bool {
	address = lowerASCII(address)
	local, domain, _ := strings.Cut(address, "@")
	return local != "" && !strings.Contains(domain, "@") && domain != "" && (slices.Contains(a, address) || slices.Contains(a, domain))
}

// lowerASCII leaves other letters alone. Unicode's rules would turn the Kelvin
// sign into a k, and so one domain into another.
func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return r
		}
		return unicode.ToLower(r)
	}, s)
}
