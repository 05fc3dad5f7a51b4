package predicate

import (
	"math/bits"
	"strconv"
	"strings"
)

// scanner checks JSON without building it. A method that reports false has
// met something that is not JSON.
type scanner struct {
	text string
	pos  int
}

// peek returns the next byte that is not white space, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.text); s.pos++ {
		if c := s.text[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) atEnd() bool { return s.peek() == 0 && s.pos == len(s.text) }

// skip passes over one value. It takes a bit of memory per level and no stack,
// so any depth is safe.
func (s *scanner) skip() bool {
	var (
		objects uint64 // a bit per open level, the innermost lowest
		outer   []uint64
		depth   uint
	)
	for {
		if c := s.peek(); c == '{' || c == '[' {
			s.pos++
			if !s.take(closer(c)) {
				depth++
				if depth%64 == 0 {
					outer = append(outer, objects)
				}
				objects <<= 1
				if c == '{' {
					objects |= 1
					if _, _, ok := s.key(); !ok {
						return false
					}
				}
				continue
			}
		} else if !s.scalar(c) {
			return false
		}
		for depth > 0 && !s.take(',') {
			if !s.take("]}"[objects&1]) {
				return false
			}
			objects >>= 1
			if depth%64 == 0 {
				objects, outer = outer[len(outer)-1], outer[:len(outer)-1]
			}
			depth--
		}
		if depth == 0 {
			return true
		}
		if objects&1 == 1 {
			if _, _, ok := s.key(); !ok {
				return false
			}
		}
	}
}

// closer turns [ into ] and { into }.
func closer(opener byte) byte { return opener + 2 }

// scalar passes over the scalar that starts with c.
func (s *scanner) scalar(c byte) bool {
	switch c {
	case '"':
		_, _, ok := s.quoted()
		return ok
	case 't':
		return s.word("true")
	case 'f':
		return s.word("false")
	case 'n':
		return s.word("null")
	}
	s.word("-")
	return (s.word("0") || s.digits()) && (!s.word(".") || s.digits()) && s.exponent()
}

// exponent passes over the exponent of a number, if it has one.
func (s *scanner) exponent() bool {
	if !s.word("e") && !s.word("E") {
		return true
	}
	s.sign()
	return s.digits()
}

func (s *scanner) sign() { _ = s.word("+") || s.word("-") }

func (s *scanner) word(w string) bool {
	if !strings.HasPrefix(s.text[s.pos:], w) {
		return false
	}
	s.pos += len(w)
	return true
}

func (s *scanner) digits() bool {
	start := s.pos
	for s.pos < len(s.text) && s.text[s.pos]-'0' <= 9 {
		s.pos++
	}
	return s.pos > start
}

// key reads a member's name and its colon.
func (s *scanner) key() (raw string, escaped, ok bool) {
	if s.peek() != '"' {
		return "", false, false
	}
	raw, escaped, ok = s.quoted()
	return raw, escaped, ok && s.take(':')
}

// quoted reads the string that starts here, and returns what is between its quotes.
func (s *scanner) quoted() (raw string, escaped, ok bool) {
	text, start := s.text, s.pos+1
	for i := start; ; {
		// Most of a payload is strings, so look at eight bytes at a time for
		// a quote, a backslash or a control character. Taking n from a byte
		// below n sets its top bit.
		for ; i+8 <= len(text); i += 8 {
			const ones = 0x0101010101010101
			b := text[i : i+8]
			w := uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
				uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
			if found := (((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones) | (w - ones*' ')) &^ w & (ones * 0x80); found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch {
		case i >= len(text) || text[i] < ' ':
			return "", false, false
		case text[i] == '"':
			s.pos = i + 1
			return text[start:i], escaped, true
		case text[i] == '\\':
			_, size := escape(text[i:])
			if size == 0 {
				return "", false, false
			}
			i, escaped = i+size, true
		default:
			i++
		}
	}
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escape reads the escape that s starts with. The size is 0 if there is none.
func escape(s string) (r rune, size int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	if c := shortEscapes[s[1]]; c != 0 {
		return rune(c), 2
	}
	if len(s) < 6 || s[1] != 'u' {
		return 0, 0
	}
	code, err := strconv.ParseUint(s[2:6], 16, 16)
	if err != nil {
		return 0, 0
	}
	return rune(code), 6
}
