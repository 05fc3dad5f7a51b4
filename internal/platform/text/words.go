package text

import (
	"strconv"
	"strings"
)

// Plural returns a count with its noun, which is given as Noun takes it.
func Plural(n int, noun ...string) string { return strconv.Itoa(n) + " " + Noun(n, noun...) }

// Noun returns the form that goes with a count. It takes the singular, and then
// the plural if an s will not do.
func Noun(n int, forms ...string) string {
	switch {
	case n == 1:
		return forms[0]
	case len(forms) > 1:
		return forms[1]
	}
	return forms[0] + "s"
}

// Prefixed returns prefix and s, or nothing if s is empty.
func Prefixed(prefix, s string) string {
	if s == "" {
		return ""
	}
	return prefix + s
}

// Words turns an identifier such as ready_for_review into words.
func Words(identifier string) string { return strings.ReplaceAll(identifier, "_", " ") }

// Capital begins s with a capital, if it begins with an ASCII letter.
func Capital(s string) string {
	if s != "" && 'a' <= s[0] && s[0] <= 'z' {
		return strings.ToUpper(s[:1]) + s[1:]
	}
	return s
}

// LowerASCII leaves other letters alone. Unicode's rules would turn the Kelvin
// sign into a k, and so one login or domain into another.
func LowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, s)
}
