package payload

import (
	"bufio"
	"fmt"
	"strconv"
	"strings"

	"github.com/switchboard/switchboard/internal/wire"
)

const (
	end = -1
	// floatDigits is how many digits the largest float has before its point.
	floatDigits = 309
)

// portable reports whether r holds one valid JSON document that is wire.Portable. The
// libraries' decoders hold each token whole, and one string or number can be all of a payload.
func portable(r *bufio.Reader) bool {
	s := scanner{r: r}
	s.next()
	return s.value(0) && s.at == end
}

type scanner struct {
	r *bufio.Reader
	// at is the byte that is to be judged next, or end.
	at int
	// digits is the start of the last number, from its first digit that is not 0.
	digits []byte
}

func (s *scanner) next() {
	b, err := s.r.ReadByte()
	s.at = int(b)
	if err != nil {
		s.at = end
	}
}

// take passes the next byte if it is one of these.
func (s *scanner) take(these string) bool {
	found := s.at != end && strings.IndexByte(these, byte(s.at)) >= 0
	if found {
		s.next()
	}
	return found
}

// space passes white space, and is always true.
func (s *scanner) space() bool {
	for s.at == ' ' || s.at == '\n' || s.at == '\t' || s.at == '\r' {
		s.next()
	}
	return true
}

// value passes a value, and the space around it.
func (s *scanner) value(depth int) bool {
	defer s.space()
	s.space()
	switch s.at {
	case '{':
		return s.list(depth, "}", func() bool { return s.space() && s.text() && s.space() && s.take(":") && s.value(depth+1) })
	case '[':
		return s.list(depth, "]", func() bool { return s.value(depth + 1) })
	case '"':
		return s.text()
	case 't':
		return s.word("true")
	case 'f':
		return s.word("false")
	case 'n':
		return s.word("null")
	}
	return s.number()
}

func (s *scanner) list(depth int, closing string, item func() bool) bool {
	s.next()
	s.space()
	if depth >= wire.MaxDepth {
		return false
	}
	for more := s.at != int(closing[0]); more; more = s.take(",") {
		if !item() {
			return false
		}
	}
	return s.take(closing)
}

func (s *scanner) word(word string) bool {
	for i := range word {
		if !s.take(word[i : i+1]) {
			return false
		}
	}
	return true
}

func (s *scanner) text() bool {
	const hex = "0123456789abcdefABCDEF"
	if !s.take(`"`) {
		return false
	}
	for s.at >= ' ' && s.at != '"' {
		escape := s.at == '\\'
		s.next()
		if escape && !s.take(`"\/bfnrt`) && (!s.take("u") || !s.take(hex) || !s.take(hex) || !s.take(hex) || !s.take(hex)) {
			return false
		}
	}
	return s.take(`"`)
}

// number also refuses one that overflows a float, which its first digits and its magnitude decide.
func (s *scanner) number() bool {
	s.take("-")
	s.digits = s.digits[:0]
	magnitude := 0
	if !s.take("0") {
		if magnitude, _ = s.run(); magnitude == 0 {
			return false
		}
	}
	if s.take(".") {
		n, zeros := s.run()
		if n == 0 {
			return false
		}
		magnitude -= zeros
	}
	if s.take("eE") {
		exponent, valid := s.exponent()
		if !valid {
			return false
		}
		magnitude += exponent
	}
	if magnitude != floatDigits {
		return magnitude < floatDigits || len(s.digits) == 0
	}
	_, err := strconv.ParseFloat(fmt.Sprintf("0.%s0e%d", s.digits, magnitude), 64)
	return err == nil
}

func (s *scanner) atDigit() bool { return s.at >= '0' && s.at <= '9' }

// run passes n digits, of which zeros came before the number's first other digit.
func (s *scanner) run() (n, zeros int) {
	for ; s.atDigit(); s.next() {
		n++
		if s.at == '0' && len(s.digits) == 0 {
			zeros++
		} else if len(s.digits) < floatDigits {
			s.digits = append(s.digits, byte(s.at))
		}
	}
	return n, zeros
}

func (s *scanner) exponent() (exponent int, valid bool) {
	sign := 1
	if s.at == '-' {
		sign = -1
	}
	s.take("+-")
	for ; s.atDigit(); s.next() {
		exponent, valid = min(10*exponent+s.at-'0', 1e8), true // no payload has digits enough to make up for more
	}
	return sign * exponent, valid
}
