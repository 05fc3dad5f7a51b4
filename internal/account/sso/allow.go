package sso

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// Allow is the addresses and domains whose people may make an account.
type Allow []string

var allowEntry = regexp.MustCompile(`^([^@*]+@)?[a-z0-9-]+(\.[a-z0-9-]+)*$`)

// ParseAllow reads a list with commas or spaces between its entries.
func ParseAllow(list string) (Allow, error) {
	entries := strings.FieldsFunc(text.LowerASCII(list), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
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
	address = text.LowerASCII(address)
	local, domain, _ := strings.Cut(address, "@")
	return local != "" && !strings.Contains(domain, "@") && domain != "" && (slices.Contains(a, address) || slices.Contains(a, domain))
}
