package predicate

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/slow"
)

// allocated returns the bytes that f allocates, garbage included.
func allocated(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func liveBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // pools are emptied in two rounds
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

var (
	bombPayload = `{"s":"` + strings.Repeat("a", 4000) + `","a":[` + list(400, "#") + `],"o":{` + list(300, `"k#":#`) +
		`},"digits":"` + strings.Repeat("9", 1000) + `","texts":[` + list(100, `"#.5"`) + `],"tiny":4.9e-324,"big":` + strings.Repeat("9", 1000) + `}`
	shared = "1" + strings.Repeat("|[.,.]", 60)
)

// often runs body 64 million times, if it is let.
func often(body string) string {
	return `.payload | .a[] as $i | .a[] as $j | .a[] as $k | (` + body + `) | empty`
}

func bombs() []string {
	all := []string{
		`"a" * 1e9`, `1e9 * "a"`, `"a" * 1e1000`, `try ("a" * 1e9) catch true`, `("a" * 1e9)? // true`,
		`"ab"` + strings.Repeat(`|.+.`, 60), `"ab"` + strings.Repeat(`|"\(.)\(.)"`, 60),
		`[1]` + strings.Repeat(`|.+.`, 60), `"ab"` + strings.Repeat(`|[.,.]|add`, 60),
		`"ab"` + strings.Repeat(`|[.,.]|join("")`, 60), `"\""` + strings.Repeat(`|tojson`, 60),
		`"ab"` + strings.Repeat(`|@base64`, 100), `"'"` + strings.Repeat(`|@sh`, 60),
		`99999999999` + strings.Repeat(`|.*.`, 60), `"9" * 1e6 | tonumber`, `"9" * 1e6 | fromjson | . > 1`,
		`"[" * 1e4 + "]" * 1e4 | fromjson`, `"[" + "{\"a\":0}," * 5e4 + "0]" | fromjson`,
		`{}` + strings.Repeat(`|{a:.,b:.}`, 60) + `|.*.`,
		strings.Repeat(`(1,1)|`, 60) + `false`, `[` + strings.Repeat(`(1,1)|`, 60) + `1]`,
		`[` + strings.Repeat(`(1,1)|`, 60) + `{a:.}]`, strings.Repeat(`(.,.)|`, 60) + `false`,
		`.payload | ` + strings.Repeat(`(.x,.y)|`, 200) + `false`,
		`.payload.s as $s | .payload.a | join($s * 100)`, `"a" * 1e6 | split("")`, `"a" * 1e6 | . / ""`,
		`.payload.s | test("(a?){300}a{300}b")`, `.payload.s | test("(?i)" + "[B-\\x{1E942}]" * 200)`,
		`.payload.s | test("\\pL" * 1000)`,
		`try (` + often(`1`) + `) catch true`,
	}
	for use := range strings.FieldsSeq(`.==. .<. tojson tostring "\(.)" flatten sort unique min contains(.) inside(.) .-.
		index(.) .[.] error @html IN(.) {(.):1} join(",") (.a?,1)|empty has(.)?`) {
		all = append(all, shared+"|"+use)
	}
	for body := range strings.FieldsSeq(`1 .s|length .s[1:] .s[5] .s|ascii_upcase .s|test("b") .s|test("a*b") .s|test("\($k)")
		.s|contains("ab") .s|index("ab") .s|split("a") .s|trim .s.x? .s[]? .o[0]? .s|tonumber? .s|fromjson? .s|fromdate? .o|keys
		first(.o[]) first(.a[]) .o==.o .o+.o .o|add .o|to_entries .o|tojson .a|sort .a|reverse .a|max .a-.a .a|contains(.)
		.a|index(-1) .a|join(",") .a[.a] .tiny>1 .tiny+1 .big>1 .big*.big .big/7 .big|floor {a:1,b:2} [1,$k] 1|.x? "\($k)"
		.digits>1 .digits==1 .digits>.digits (.s>1)? .texts|sort .texts|unique .texts|min .texts|index(-1) .texts-[1] .texts<.texts`) {
		all = append(all, often(body))
	}
	return all
}

func TestBombsFaultWithinTheBudget(t *testing.T) {
	for _, expr := range bombs() {
		s, in := mustCompile(t, expr), delivery(bombPayload)
		var err error
		heavy := 0
		r := startRun(s, in, nil, countOnce(&heavy))
		r.maxWork -= baseWork * 49 / 50 // what is metered shows as well on a small budget, and sooner
		bytes := allocated(func() { _, err = r.search() })
		if err == nil || !strings.Contains(err.Error(), "out of steps") && !strings.Contains(err.Error(), "too much memory") && !strings.Contains(err.Error(), "deeper") {
			t.Errorf("%.30s…%s: got %v, want a fault of the budget", expr, expr[max(0, len(expr)-30):], err)
		}
		if bytes > 8<<20 || heavy > 1 || heavy == 0 && bytes > 2*heavyMemory {
			t.Errorf("%.30s…%s: allocated %d bytes, and called heavy %d times", expr, expr[max(0, len(expr)-30):], bytes, heavy)
		}
	}
}

func TestCompileIsBounded(t *testing.T) {
	for _, expr := range []string{
		strings.Repeat("any(any)|", 25) + ".", strings.Repeat(".+", 2000) + ".", strings.Repeat("from_entries|", 300) + ".", strings.Repeat("any|", 1000) + ".",
		".payload" + strings.Repeat("?", 4000), `test("(?i)` + strings.Repeat(`[B-\\x{1E942}]`, 250) + `")`,
		`test("` + strings.Repeat(`\\pL`, 1000) + `")`, list(200, `test("a{999}#")`),
	} {
		exprs := make([]string, 32)
		for i := range exprs {
			exprs[i] = expr
		}
		var err error
		if bytes := allocated(func() { _, err = Compile(exprs, nil) }); bytes > 2*compileMemory || err == nil || !strings.Contains(err.Error(), "too large to compile") {
			t.Errorf("%.30s: allocated %d bytes, and got %v", expr, bytes, err)
		}
	}
}

func TestLargePayloads(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	const size = 25 << 20
	files := list(250, `"services/billing/internal/handlers/invoice_#.go"`)
	push := `{"commits":[` + list(2000, `{"message":"Fix\n#","modified":[`+files+`]}`) + `],"ref":"refs/heads/main"}`
	prose := `{"body":"` + strings.Repeat(`The quick brown fox jumps over it.\n`, size/36) + `"}`
	zeros := `{"a":1,"zeros":[` + strings.Repeat("0,", size/2) + `0]}`
	for _, c := range []struct {
		payload string
		exprs   []string
		want    int
		fault   string
	}{
		{push, []string{`any(.payload.commits[].modified[]; startswith("docs/"))`, `.payload.ref | test("main$")`}, 1, ""},
		{push, []string{`.payload.commits | any(.modified | any(test("\\.(md|txt)$")))`}, -1, ""},
		{push, []string{`[.payload.commits[] | select(.message | contains("Fix"))] | length == 2000`}, 0, ""},
		{prose, []string{`.payload.body | test("urgent|hotfix|security"; "i")`}, -1, ""},
		{zeros, []string{`.payload.a == 1`, `.payload.zeros | add`}, 0, ""},
		{zeros, []string{`.payload.zeros | add`}, -1, "too much memory"},
		{"[" + strings.Repeat(`{"a":0},`, size/8) + "0]", []string{`.payload | tojson`}, -1, "too much memory"},
		{prose, []string{`.payload.body + .payload.body`}, -1, "too much memory"},
		{nested(size / 2), []string{`.payload | tojson`}, -1, "deeper than 100"},
	} {
		s, in := mustCompile(t, c.exprs...), delivery(c.payload)
		var got, heavy int
		var err error
		bytes := allocated(func() { got, err = s.First(in, nil, countOnce(&heavy)) })
		if c.fault != "" {
			checkMessage(t, err, 0, c.fault)
		} else if err != nil {
			t.Errorf("%s: %v", c.exprs, err)
		}
		// This counts garbage too, such as a shared decoding that was given up.
		if got != c.want || heavy != 1 || bytes > 64<<20 {
			t.Errorf("%s: got %d, called heavy %d times and allocated %d bytes", c.exprs, got, heavy, bytes)
		}
	}
}

func TestMemoryIsReleasedBetweenRules(t *testing.T) {
	// Each rule leaves 30 MB in a slot that the later ones do not overwrite.
	var exprs []string
	for i := range 8 {
		exprs = append(exprs, strings.Repeat("1 as $a | ", 40-5*i)+`("a" * 3e7) as $big | false`)
	}
	in := delivery(strings.Repeat(" ", 2<<20))
	before, calls := liveBytes(), 0
	got, err := mustCompile(t, append(exprs, "true")...).First(in, func(i int) bool {
		if held := liveBytes() - before; held > 1<<20 || i != calls {
			t.Errorf("call %d is for rule %d, with %d bytes held", calls, i, held)
		}
		calls++
		return false
	}, nil)
	if got != len(exprs) {
		t.Errorf("got %d, %v", got, err)
	}
}

func TestOrdinaryHeavyRulesPass(t *testing.T) {
	keywords := `.payload.body | test("\\b(urgent|hotfix|security|outage|regression|crash|leak|deadlock|panic|timeout|broken|failure)\\b"; "i")`
	in := delivery(`{"body":"` + strings.Repeat("The quick brown fox jumps over the lazy dog. ", 1450) + `"}`)
	if _, err := mustCompile(t, keywords, keywords, keywords).First(in, nil, nil); err != nil {
		t.Errorf("keywords in a 64 KiB text: %v", err)
	}
	s, err := Compile([]string{`.actor | IN($params.logins[])`}, []byte(`{"logins":[`+list(5000, `"login-#"`)+`]}`))
	if err == nil {
		_, err = s.First(delivery(""), nil, nil)
	}
	if err != nil {
		t.Errorf("a long list in params: %v", err)
	}
}

func TestUnreadPayloadCostsNothing(t *testing.T) {
	heavy := func(bool) { t.Error("heavy was called") }
	s := mustCompile(t, `.payload.a`, `.kind == "push" and .payload.a`)
	if got, err := s.First(delivery(strings.Repeat(" ", 1<<20)), func(i int) bool { return i == 0 }, heavy); got != -1 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	if got, err := mustCompile(t, tenRules...).First(pushDelivery(), nil, heavy); got != -1 || err != nil {
		t.Errorf("ten rules: got %d, %v", got, err)
	}
}

func TestAMonorepoRulePasses(t *testing.T) {
	slow.Test(t, "it needs megabytes of data")
	in := delivery(`{"commits":[{"modified":[` + list(1000, `"services/svc#/internal/handlers/file_#.go"`) + `]}]}`)
	for _, expr := range []string{
		`any(.payload.commits[].modified[]; startswith($params.dirs[]))`,
		`any(.payload.commits[].modified[]; . as $f | any($params.dirs[]; . as $d | $f | startswith($d)))`,
	} {
		s, err := Compile([]string{expr}, []byte(`{"dirs":[`+list(100, `"lib/pkg#/"`)+`]}`))
		if err == nil {
			_, err = s.First(in, nil, nil)
		}
		if err != nil {
			t.Errorf("%s: %v", expr, err)
		}
	}
	_, err := mustCompile(t, often("1")).First(delivery(bombPayload), nil, nil)
	checkMessage(t, err, 0, `a single pattern, as in test("^(api|web)/")`)
}

func TestSizeIsNearWhatASetKeeps(t *testing.T) {
	for params, exprs := range map[string][]string{
		`{}`: slices.Repeat(tenRules, 3), `{"a":1}`: slices.Repeat([]string{strings.Repeat("any(any)|", 25) + "."}, 8),
		`{"l":[` + list(8000, `{"":0}`) + `]}`: nil,
	} {
		before := liveBytes()
		s, err := Compile(exprs, []byte(params))
		if err != nil {
			t.Fatal(err)
		}
		if kept := liveBytes() - before; kept > s.Size()*3/2 || kept < s.Size()/3 {
			t.Errorf("%.20s: keeps %d bytes, and says %d", params, kept, s.Size())
		}
	}
}

// countOnce counts the calls of heavy, but for a second one that says the rule is large.
func countOnce(calls *int) func(bool) {
	return func(large bool) {
		if !large || *calls == 0 {
			*calls++
		}
	}
}
