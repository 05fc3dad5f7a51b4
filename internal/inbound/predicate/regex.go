package predicate

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

// maxRegexSize bounds a pattern's bytes, and its instructions once repeats are
// written out.
const maxRegexSize = 4096

type regexSource struct{ pattern, flags string }

// regex is a pattern compiled for matcher.
type regex struct {
	prog     *syntax.Prog
	accepts  []asciiSet // per instruction
	starts   asciiSet   // no match begins at any other ASCII character
	anchored bool
}

type asciiSet [2]uint64

func (s *asciiSet) has(c rune) bool { return s[c>>6&1]>>(c&63)&1 == 1 }

// regexArguments reads the arguments of test, which also takes [pattern, flags].
func regexArguments(pattern, flags any) (regexSource, error) {
	if pair, ok := pattern.([]any); ok && flags == nil && len(pair) > 0 {
		pattern = pair[0]
		if len(pair) > 1 {
			flags = pair[1]
		}
	}
	p, isText := pattern.(string)
	f, hasFlags := flags.(string)
	if !isText || !hasFlags && flags != nil {
		return regexSource{}, fmt.Errorf("the pattern and flags of test must be strings, not %s and %s", gojq.TypeOf(pattern), gojq.TypeOf(flags))
	}
	if len(p)+len(f) > maxRegexSize {
		return regexSource{}, errRegexSize
	}
	return regexSource{p, f}, nil
}

var errRegexSize = errors.New("the regular expression is too large; shorten it, or use smaller counts in {n,m}")

func compileRegex(m *meter, src regexSource) (*regex, error) {
	m.spend(5000 + 4*len(src.flags))
	mode := syntax.Perl
	for _, flag := range src.flags {
		switch flag {
		case 'i':
			mode |= syntax.FoldCase
		case 'm':
			mode |= syntax.DotNL
		case 'g':
		default:
			return nil, fmt.Errorf(`unknown regular expression flag %q; use "i" to ignore case, or "m" to let . match a newline`, flag)
		}
	}
	payForParsing(m, src.pattern, mode)
	tree, err := syntax.Parse(src.pattern, mode)
	if err != nil {
		return nil, fmt.Errorf("bad regular expression (the syntax is RE2, with no look-around or back-references): %s",
			strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	loosenDollars(tree)
	size := regexSize(tree)
	if size > maxRegexSize {
		return nil, errRegexSize
	}
	m.spend(1200 * size)
	m.alloc(256 * size)
	prog, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	re := &regex{prog: prog, accepts: make([]asciiSet, len(prog.Inst)), anchored: prog.StartCond()&syntax.EmptyBeginText != 0}
	for pc := range prog.Inst {
		for c := rune(0); c < utf8.RuneSelf && len(prog.Inst[pc].Rune) > 0; c++ {
			if prog.Inst[pc].MatchRune(c) {
				re.accepts[pc][c>>6] |= 1 << (c & 63)
			}
		}
	}
	re.findStarts()
	return re, nil
}

var (
	foldFlag  = regexp.MustCompile(`\(\?[a-zA-Z]*i`)
	wideRange = regexp.MustCompile(`-(\\x\{|[^\x00-\x7f])`)
)

// payForParsing covers the two things that make a short pattern slow to parse:
// Unicode classes, and ranges whose case is folded a character at a time.
func payForParsing(m *meter, pattern string, mode syntax.Flags) {
	classes := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`)
	m.spend(400*len(pattern) + 100_000*classes)
	m.alloc(256*len(pattern) + 32<<10*classes)
	if mode&syntax.FoldCase == 0 && !foldFlag.MatchString(pattern) {
		return
	}
	m.spend(2000 * strings.Count(pattern, "-"))
	for _, end := range wideRange.FindAllString(pattern, -1) {
		const lastCased = 0x1e943
		last, _ := utf8.DecodeRuneInString(end[1:])
		if last == '\\' {
			last = lastCased
		}
		m.spend(30 * int(min(last, lastCased)))
	}
}

// loosenDollars lets $ match before a final newline, as it does in jq. Unlike
// jq's, it consumes that newline, which matters only if the pattern goes on after it.
func loosenDollars(re *syntax.Regexp) {
	for _, sub := range re.Sub {
		loosenDollars(sub)
	}
	if re.Op == syntax.OpEndText && re.Flags&syntax.WasDollar != 0 {
		newline := &syntax.Regexp{Op: syntax.OpLiteral, Rune: []rune{'\n'}}
		*re = syntax.Regexp{Op: syntax.OpConcat, Sub: []*syntax.Regexp{{Op: syntax.OpQuest, Sub: []*syntax.Regexp{newline}}, {Op: syntax.OpEndText}}}
	}
}

func regexSize(re *syntax.Regexp) int {
	size := 1
	if re.Op == syntax.OpLiteral {
		size = len(re.Rune)
	}
	for _, sub := range re.Sub {
		size += regexSize(sub) + 1
	}
	if re.Op == syntax.OpRepeat {
		size = times(size, max(re.Min, re.Max, 1))
	}
	return size
}

func (re *regex) findStarts() {
	var t matcher
	t.reset(re)
	t.pending = append(t.pending, uint32(re.prog.Start))
	if matched, _ := t.expand(re, ^syntax.EmptyOp(0)); matched {
		re.starts = asciiSet{^uint64(0), ^uint64(0)}
	}
	for _, pc := range t.waiting {
		re.starts[0] |= re.accepts[pc][0]
		re.starts[1] |= re.accepts[pc][1]
	}
}

// matcher runs a regex and pays for each state that it visits. The standard
// matcher cannot be metered, and its worst case (pattern size × text size),
// paid in advance, would put a list of keywords over its budget on a long description.
type matcher struct {
	pending, waiting []uint32 // states to expand; states that want a character
	seen             []int    // per state, the last round that visited it
	round            int
}

func (t *matcher) reset(re *regex) {
	t.pending = t.pending[:0]
	if len(t.seen) < len(re.accepts) {
		t.seen = make([]int, len(re.accepts))
	}
}

func (t *matcher) match(m *meter, re *regex, text string) bool {
	t.reset(re)
	for pos := 0; ; {
		if len(t.pending) == 0 {
			if re.anchored && pos > 0 {
				return false
			}
			// Characters that cannot start a match are skipped in stretches, so that the budget is charged as we go.
			from, end := pos, min(len(text), pos+4096)
			for !re.anchored && pos < end && text[pos] < utf8.RuneSelf && !re.starts.has(rune(text[pos])) {
				pos++
			}
			m.spend(pos - from)
		}
		// ^, $ and \b only tell ASCII characters apart, so the previous byte can stand for the previous character.
		last, next, size := rune(-1), rune(-1), 0
		if pos > 0 {
			last = rune(text[pos-1])
		}
		if pos < len(text) {
			next, size = utf8.DecodeRuneInString(text[pos:])
		}
		ascii := uint32(next) < utf8.RuneSelf
		if !ascii || re.starts.has(next) {
			t.pending = append(t.pending, uint32(re.prog.Start))
		}
		matched, visits := t.expand(re, syntax.EmptyOpContext(last, next))
		m.spend(16 + 4*visits)
		if matched || size == 0 {
			return matched
		}
		if !ascii {
			m.spend(20 * len(t.waiting))
		}
		for _, pc := range t.waiting {
			if inst := &re.prog.Inst[pc]; ascii && re.accepts[pc].has(next) || !ascii && inst.MatchRune(next) {
				t.pending = append(t.pending, inst.Out)
			}
		}
		pos += size
	}
}

// expand moves the pending states along every edge that reads no character.
func (t *matcher) expand(re *regex, here syntax.EmptyOp) (matched bool, visits int) {
	t.round++
	pending, waiting := t.pending, t.waiting[:0]
	for ; len(pending) > 0; visits++ {
		pc := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if t.seen[pc] == t.round {
			continue
		}
		t.seen[pc] = t.round
		switch inst := &re.prog.Inst[pc]; inst.Op {
		case syntax.InstMatch:
			matched = true
		case syntax.InstAlt, syntax.InstAltMatch:
			pending = append(pending, inst.Out, inst.Arg)
		case syntax.InstEmptyWidth:
			if syntax.EmptyOp(inst.Arg)&^here == 0 {
				pending = append(pending, inst.Out)
			}
		case syntax.InstCapture, syntax.InstNop:
			pending = append(pending, inst.Out)
		case syntax.InstFail:
		default:
			waiting = append(waiting, pc)
		}
	}
	t.pending, t.waiting = pending, waiting
	return matched, visits
}

// test is jq's test. A pattern that is built at run time is kept only for this
// run; gojq would cache it for ever.
func (r *run) test(v, flags, pattern any) any {
	text, ok := v.(string)
	if !ok {
		return errors.New("test cannot be applied to: " + gojq.TypeOf(v))
	}
	src, err := regexArguments(pattern, flags)
	if err != nil {
		return err
	}
	r.spend(50 + (len(src.pattern)+len(src.flags))/4)
	re := r.set.regexes[src]
	if re == nil {
		re = r.regexes[src]
	}
	if re == nil {
		before := r.memory
		if re, err = compileRegex(&r.meter, src); err != nil {
			return err
		}
		if r.regexes == nil {
			r.regexes = map[regexSource]*regex{}
		}
		// The pattern may be a slice of a much larger string.
		r.regexes[regexSource{strings.Clone(src.pattern), strings.Clone(src.flags)}] = re
		r.kept += r.memory - before
	}
	return r.matcher.match(&r.meter, re, text)
}
