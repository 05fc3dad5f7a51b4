//go:build linux

package process_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
	"github.com/switchboard/switchboard/test/testbed/program"
)

const (
	maxBody   = 25 << 20
	memoryCap = 256_000_000
	crowd     = 200
)

var (
	uploads = flag.Int("uploads", 6, "how many bodies of 25 MiB to send at once; the promise is for 200")
	noise   = flag.Bool("noise", false, "fill those bodies with text that does not compress")
)

// loaded is a server under load from one owner, and another owner's webhook on it.
type loaded struct {
	*process
	endpoint  testbed.Endpoint
	bystander webhook
}

var peakLine = regexp.MustCompile(`VmHWM:\s+(\d+) kB`)

// eachLoaded runs test on each kind of database, and then checks the server's peak memory.
func eachLoaded(t *testing.T, test func(*testing.T, loaded)) {
	t.Helper()
	eachMachine(t, func(t *testing.T, m machine) {
		p := m.with("TMPDIR=" + t.TempDir()).serve()
		other := p.owner(m.addUser("bystander").Get("api_key").Str).Vend()
		test(t, loaded{p, m.vend(p), newWebhook(other)})
		peak := 1024 * program.Must(strconv.Atoi(peakLine.FindStringSubmatch(program.Read(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid)))[1]))
		if t.Logf("peak RSS: %d MB", peak/1e6); peak > memoryCap {
			t.Error("that is over the cap")
		}
	})
}

// ruled makes a generic webhook whose rules drop what they match. It returns
// the URL, and the answer to saving the rules.
func (s loaded) ruled(exprs ...string) (string, testbed.Answer) {
	s.T.Helper()
	e := s.endpoint.Owner.Vend()
	made := e.Owner.Do("POST /endpoints/"+e.Slug+"/webhooks", J{"source_type": "generic"}).OK()
	rules := []J{}
	for _, expr := range exprs {
		rules = append(rules, J{"expr": expr, "action": J{"drop": true}})
	}
	return made.Str("ingest_url"), e.Owner.Do("PUT /webhooks/"+made.Str("id")+"/rules", J{"rules": rules})
}

// patient waits as long as the server does for a body.
var patient = &http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}

// outcome posts a body without copying it, and returns the status and what became of it.
func outcome(target string, body []byte, headers ...string) string {
	request := program.Must(http.NewRequest(http.MethodPost, target, bytes.NewReader(body))) //nolint:noctx // the client has a timeout
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := patient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body) // a broken answer fails the caller's check
	word := regexp.MustCompile(`created|dropped|quarantined|too_large|unavailable`).Find(text)
	if response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") == "" {
		word = []byte("without Retry-After")
	}
	return fmt.Sprintf("%d %s", response.StatusCode, word)
}

// flood makes n calls at once, and checks that each has the outcome. Until they
// end, the bystander sends small deliveries, and each must be taken.
func (s loaded) flood(n int, want string, call func(i int) string) {
	s.T.Helper()
	outcomes, done, start := make([]string, n), make(chan struct{}), time.Now()
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { outcomes[i] = call(i) })
	}
	go func() {
		wg.Wait()
		close(done)
	}()
	var waits []time.Duration
	for tick, over := time.Tick(20*time.Millisecond), false; !over; {
		sent := time.Now()
		s.deliver(s.bystander, rand.Text()).Has(J{"todos.0.created": true})
		waits = append(waits, time.Since(sent).Round(100*time.Microsecond))
		select {
		case <-done:
			over = true
		case <-tick:
		}
	}
	counts := map[string]int{}
	for _, o := range outcomes {
		counts[o]++
	}
	slices.Sort(waits)
	s.T.Logf("%v in %v; %d small deliveries meanwhile: median %v, p99 %v, longest %v",
		counts, time.Since(start).Round(time.Millisecond), len(waits), waits[len(waits)/2], waits[len(waits)*99/100], waits[len(waits)-1])
	// Rules that fall behind are run afterwards, with the same outcome.
	if late := counts["202 quarantined"]; want == "202 dropped" && late > 0 {
		counts[want] += late
		testbed.Eventually(s.T, "all are judged", func() bool {
			return len(s.endpoint.Owner.Do("GET /events?disposition=quarantined&limit=1", nil).OK().Get("events").Array()) == 0
		})
	}
	if counts[want] != n {
		s.T.Errorf("want %d times %s", n, want)
	}
}

// push is a JSON object of exactly size bytes, with a list of commits. Its last member is ref.
func push(size int) []byte {
	body := append(make([]byte, 0, size), `{"commits":[`...)
	for text := strings.Repeat("fix the loop ", 80); len(body) < size-2000; {
		if *noise {
			text = ""
			for range 40 {
				text += rand.Text()
			}
		}
		body = append(append(append(body, `{"id":1,"message":"`...), text...), `"},`...)
	}
	const end = `{"id":2,"message":"[deploy]"}],"ref":"main"}`
	return append(append(body, strings.Repeat(" ", size-len(body)-len(end))...), end...)
}

// goodRules read the whole of a push, and only the last holds.
var goodRules = []string{`.payload.ref == "other"`, `.payload.commits | length == 0`, `any(.payload.commits[]; .message | contains("[deploy]"))`}

var runaways = []string{
	`def f: f; f`,
	`def f: [f]; f`,
	`[recurse(.)] | length`,
	`[.payload | recurse(.; true)] | length`,
	`[repeat(1)] | length`,
	`until(false; .)`,
	`[while(true; .)] | length`,
	`last(range(1e15))`,
	`[range(1e9)] | length`,
	`try ([range(1e9)] | length) catch false`,
	`"x" * 1e9 | length`,
	`.payload.ref * 500000000 | length`,
	`reduce range(64) as $i ("x"; . + .) | length`,
	`.payload | tojson` + strings.Repeat(` | . + .`, 40) + ` | length`,
	`.payload.ref` + strings.Repeat(` | "\(.)\(.)"`, 40) + ` | length`,
	`.payload` + strings.Repeat(` | [., .]`, 60) + ` | tojson | length`,
	`.payload` + strings.Repeat(` | (., .)`, 60) + ` | false`,
	`.payload` + strings.Repeat(` | tojson`, 60) + ` | length`,
	`99999999999999999999` + strings.Repeat(` | . * .`, 40) + ` | . > 0`,
	`[] | .[500000000] = 1 | length`,
	`env.HOME`,
	`$ENV.HOME`,
	`now > 0`,
	`0 | localtime`,
	`input`,
}

func TestNoRuleExhaustsTheServer(t *testing.T) {
	small, large := push(20<<10), push(1<<20)
	eachLoaded(t, func(t *testing.T, s loaded) {
		var saved []string
		for _, expr := range runaways {
			target, answer := s.ruled(expr)
			if answer.Code != "" {
				answer.Refused("invalid_argument", "rules[0].expr")
				continue
			}
			if saved = append(saved, target); outcome(target, large) != "202 quarantined" {
				t.Errorf("%.60s was saved, and did not fault", expr)
			}
		}
		t.Logf("%d of %d were saved", len(saved), len(runaways))
		s.flood(crowd, "202 quarantined", func(i int) string { return outcome(saved[i%len(saved)], small) })
	})
}

func TestAGoodRuleNeverFaultsOnABusyMachine(t *testing.T) {
	body := push(200 << 10)
	eachLoaded(t, func(t *testing.T, s loaded) {
		target, answer := s.ruled(goodRules...)
		answer.OK()
		for range runtime.NumCPU() {
			go func() {
				for t.Context().Err() == nil { // keeps a core busy
				}
			}()
		}
		s.flood(50, "202 dropped", func(int) string { return outcome(target, body) })
	})
}

func TestLargeBodiesAtOnceLeaveMemoryBounded(t *testing.T) {
	body := push(maxBody)
	form := append([]byte("payload="), bytes.ReplaceAll(push(maxBody-8), []byte(" "), []byte("+"))...)
	for name, c := range map[string]struct {
		body              []byte
		contentType, want string
		rules             []string
	}{
		"plain":  {body, "application/json", "202 created", nil},
		"ruled":  {body, "application/json", "202 dropped", goodRules},
		"quotes": {append([]byte("text="), bytes.Repeat([]byte(`"`), maxBody-5)...), "application/x-www-form-urlencoded", "202 created", nil},
		"greedy": {form, "application/x-www-form-urlencoded", "202 quarantined", []string{`[.payload.commits[] | tojson | . + .] | length < 0`}},
	} {
		t.Run(name, func(t *testing.T) {
			eachLoaded(t, func(_ *testing.T, s loaded) {
				target, answer := s.ruled(c.rules...)
				answer.OK()
				s.flood(*uploads, c.want, func(int) string { return outcome(target, c.body, "Content-Type", c.contentType) })
			})
		})
	}
}

func TestSlowUploadsHoldUpNobody(t *testing.T) {
	body := push(maxBody)
	eachLoaded(t, func(t *testing.T, s loaded) {
		target, _ := s.ruled()
		u := program.Must(url.Parse(target))
		for range crowd {
			conn := program.Must(new(net.Dialer).DialContext(t.Context(), "tcp", u.Host))
			t.Cleanup(func() { _ = conn.Close() })
			program.Must(fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n\r\n", u.Path, u.Host, maxBody))
			program.Must(conn.Write(body[:256<<10])) // more than is kept in memory
		}
		s.flood(1, "202 created", func(int) string { return outcome(target, body) })
	})
}

func TestBodiesThatSwellGetAClearAnswer(t *testing.T) {
	var member bytes.Buffer
	zipper := gzip.NewWriter(&member)
	program.Must(zipper.Write(make([]byte, 1<<20)))
	program.Check(zipper.Close())
	bomb := bytes.Repeat(member.Bytes(), 100)
	swelling := map[string][]byte{
		"10,000 levels": []byte(strings.Repeat(`{"title":[`, 5001) + strings.Repeat("]}", 5001)),
		"brackets":      bytes.Repeat([]byte("["), maxBody),
		"tiny values":   []byte("[" + strings.Repeat("{},", maxBody/3-2) + "{}]"),
	}
	eachLoaded(t, func(t *testing.T, s loaded) {
		plain, _ := s.ruled()
		ruled, answer := s.ruled(`.payload | tojson | length < 0`)
		answer.OK()
		s.flood(20, "413 too_large", func(int) string { return outcome(plain, bomb, "Content-Encoding", "gzip") })
		for name, body := range swelling {
			for target, want := range map[string]string{plain: "202 created", ruled: "202 quarantined"} {
				if got := outcome(target, body); got != want {
					t.Errorf("%s: got %s, want %s", name, got, want)
				}
			}
		}
	})
}

func TestRulesThatCompileLargeLeaveMemoryBounded(t *testing.T) {
	// This compiles to 3 MB, and is expensive enough to wait for its turn.
	fat := J{
		"params": J{"l": slices.Repeat([]J{{"": 0}}, 7000)},
		"rules":  []J{{"expr": "[$params.l[]] | length > 0", "action": J{"drop": true}}},
	}
	eachLoaded(t, func(_ *testing.T, s loaded) {
		owner := s.endpoint.Owner
		var ids, targets []string
		for range crowd / 2 {
			made := owner.Do("POST /endpoints/"+owner.Vend().Slug+"/webhooks", J{"source_type": "generic"}).OK()
			ids, targets = append(ids, made.Str("id")), append(targets, made.Str("ingest_url"))
		}
		s.flood(len(ids), "", func(i int) string { return owner.Do("PUT /webhooks/"+ids[i]+"/rules", fat).Code })
		s.flood(len(ids), "202 dropped", func(i int) string { return outcome(targets[i], []byte("{}")) })
		s.flood(len(ids), "", func(i int) string {
			return owner.Do("POST /webhooks/"+ids[i]+"/rules/test", J{"payload": J{}, "rules": fat["rules"]}).Code
		})
	})
}
