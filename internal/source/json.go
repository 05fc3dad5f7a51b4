package source

import (
	"strings"

	"github.com/tidwall/gjson"
)

// eachMember walks once over the members of a JSON object, and reports whether
// payload starts like one. It neither validates nor recurses, so a broken body
// yields what comes before the damage and depth costs no stack.
func eachMember(payload string, visit func(key string, value gjson.Result)) bool {
	if firstByte(payload) != '{' {
		return false
	}
	gjson.Parse(payload).ForEach(func(key, value gjson.Result) bool {
		visit(key.Str, value)
		return true
	})
	return true
}

// firstByte returns the first byte that is not white space, or 0.
func firstByte(s string) byte {
	if s = strings.TrimLeft(s, " \t\r\n"); s != "" {
		return s[0]
	}
	return 0
}

// scalar returns a string's text or a number's digits as sent, and "" for any
// other value.
func scalar(value gjson.Result) string {
	if value.Type == gjson.Number {
		return value.Raw
	}
	return value.Str
}

// firstOf returns the first scalar that object has at one of the paths.
func firstOf(object gjson.Result, paths ...string) string {
	if !object.IsObject() {
		return ""
	}
	for _, path := range paths {
		if s := scalar(object.Get(path)); s != "" {
			return s
		}
	}
	return ""
}

// appendQuoted appends s, which is valid UTF-8, as a JSON string.
func appendQuoted(dst []byte, s string) []byte {
	const hexDigits = "0123456789abcdef"
	dst = append(dst, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"', c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, '\\', 'n')
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
