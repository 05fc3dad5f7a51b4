package runs_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/test/testbed"
)

const (
	ends    = 2 << 20
	maxPart = 256 << 10
)

var last = J{"last": true}

func TestALogTakesEachByteOnce(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		u := r.start()
		u.logIs("", false)
		u.write(0, "one ").Has(J{"next_offset": 4})
		u.write(0, "one ").Has(J{"next_offset": 4})
		u.write(2, "e two ").Has(J{"next_offset": 8})
		u.write(0, "ONE").OK()
		testbed.Together(8, func(int) { u.write(8, "three\n").Has(J{"next_offset": 14}) })
		u.logIs("one two three\n", false)
		u.owner("GET /log?offset=-6").Has(J{"data": "three\n", "next_offset": 14})
		u.write(14, "", last).OK()
		u.write(8, "three\n", last).OK()
		u.write(14, "more").Refused("conflict", "last part")
		u.logIs("one two three\n", true)
		u.owner("GET /log?offset=900").Has(J{"data": "", "done": true})
	})
}

func TestALogRefusesBadParts(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		u, other := r.start(), r.start()
		u.write(0, "x", J{"lease_token": other.token}).Refused("conflict", "lease_token")
		u.write(0, strings.Repeat("x", maxPart+1)).Refused("invalid_argument", "data", "262144")
		u.write(0, "", J{"data": "not base64!"}).Refused("invalid_argument", "data", "base64")
		u.write(-1, "x").Refused("invalid_argument", "offset")
		u.write(1<<62, "x").Refused("invalid_argument", "offset")
		u.agent = r.Owner.Vend().Connect()
		u.write(0, "x").Refused("not_found")
		u.logIs("", false)
	})
}

func TestALongLogKeepsItsEnds(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		var lines strings.Builder
		for i := 0; lines.Len() < 2*ends+3*maxPart; i++ {
			fmt.Fprintln(&lines, "line", i)
		}
		output, u, random := lines.String(), r.start(), rand.New(rand.NewPCG(1, 2))
		for at := 0; at < len(output); {
			from := max(at-random.IntN(100), 0)
			at = min(from+1+random.IntN([]int{200, maxPart}[random.IntN(2)]), len(output))
			u.write(from, output[from:at]).OK()
		}
		u.logIs(fmt.Sprintf("%s\n[%d bytes left out]\n%s", output[:ends], len(output)-2*ends, output[len(output)-ends:]), false)
		if kept := r.Count(`SELECT SUM(length(content)) FROM log_blocks`); kept != 2*ends {
			t.Errorf("%d bytes are stored", kept)
		}
	})
}

func TestScatteredPartsTakeFewRows(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		u := r.start()
		rowsAre := func(want int) {
			t.Helper()
			if rows := r.Count(`SELECT COUNT(*) FROM log_blocks`); rows != want {
				t.Errorf("%d rows, want %d", rows, want)
			}
		}
		for i := range 50 {
			u.write(i, "a").OK()
		}
		rowsAre(1)
		for i := range 50 {
			u.write(100+3*i, "").OK()
			u.write(100+3*i, "b").OK()
		}
		rowsAre(2)
		for i := range 20 {
			u.write((i+1)*1e12, "c").OK()
		}
		u.write(50, "late").OK()
		u.write(20e12+100_000, "d", last).OK()
		rowsAre(3)
		u.logIs(strings.Repeat("a", 50)+"\n[19999999999950 bytes left out]\nc\n[99999 bytes left out]\nd", true)
	})
}

func TestALogIsReadAsWholeCharacters(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		u := r.start()
		u.write(0, "a\xff\x00b"+"✓"[:2]).OK()
		u.logIs("a\uFFFDb", false)
		u.write(6, "✓"[2:]+"✓"[:1]).OK()
		u.write(100_000, "✓"[1:]+"z"+"✓"[:1], last).OK()
		u.logIs("a\uFFFDb✓\n[99995 bytes left out]\nz\uFFFD", true)
		u.owner("GET /log?offset=5").Has(J{"data": "", "next_offset": 7})

		long, output := r.start(), strings.Repeat("✓", maxPart/2)
		long.write(0, output[:maxPart]).OK()
		long.write(maxPart, output[maxPart:], last).OK()
		long.logIs(output, true)
	})
}

func TestALogOutlivesItsAttempt(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		crashed, canceled, moved, reported := r.start(), r.start(), r.start(), r.start()
		for _, u := range []run{crashed, canceled, moved, reported} {
			u.write(0, "began\n").OK()
		}
		reported.call("fail").OK()
		reported.logIs("began\n", true)

		moved.owner("POST /cancel").OK()
		moved.owner("POST /retry", J{"endpoint": r.Owner.Vend().Slug}).OK()
		moved.write(6, "stopped\n", last).OK()
		moved.logIs("began\nstopped\n", true)

		canceled.owner("POST /cancel").OK()
		canceled.logIs("began\n", false)
		r.Jump(50 * time.Second)
		canceled.write(6, "stopping\n").OK()
		r.Jump(50 * time.Second)
		canceled.logIs("began\nstopping\n", false)
		crashed.logIs("began\n", false)
		r.Jump(5 * time.Minute)
		canceled.logIs("began\nstopping\n", true)
		crashed.logIs("began\n", true)

		crashed.write(6, "back\n").OK()
		r.Jump(time.Hour + time.Second)
		crashed.write(11, "too late\n").Refused("conflict", "over an hour")
		crashed.logIs("began\nback\n", true)
	})
}

func TestEveryClaimsLogCanBeRead(t *testing.T) {
	each(t, func(_ *testing.T, r rig) {
		u := run{rig: r, id: r.Endpoint.Push(J{"queue": "inbox"})}
		u.owner("GET /log").Has(J{"data": "", "next_offset": 0, "done": false, "run": nil})
		for i, verb := range []string{"release", "fail", "complete"} {
			u = r.claim(u.id)
			u.write(0, fmt.Sprint("run ", i+1), last).OK()
			u.call(verb).OK()
			r.Jump(time.Minute)
		}
		u.owner("GET").Has(J{"attempts.#.attempt": []int{1, 1, 2}, "attempts.#.run": []int{1, 2, 3}})
		for query, want := range map[string]string{"": "run 3", "attempt=1": "run 2", "run=1": "run 1", "attempt=1&run=1": "run 1"} {
			u.owner("GET /log?" + query).Has(J{"data": want, "done": true})
		}
		u.owner("GET /log?attempt=3").Refused("not_found", "attempt")

		unworked := run{rig: r, id: r.Endpoint.Push(J{"queue": "inbox"})}
		unworked.owner("POST /cancel").OK()
		unworked.logIs("", true)
	})
}

func TestALogReachesNoAgentAndNoSinkAndIsPruned(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		phone := r.phone()
		for range 3 { // more than one step of pruning takes
			u := r.start()
			u.write(0, "private words").OK()
			u.write(2*ends, "private words", last).OK()
			u.call("fail", J{"retry": false}).OK()
			if seen := r.Agent.Call("get_todo", J{"id": u.id}).OK().Raw; strings.Contains(seen, "private") {
				t.Errorf("the agent reads %s", seen)
			}
			r.Agent.Call("read_log", J{"id": u.id}).Refused("network", "read_log")
		}
		open := r.start()
		open.write(0, "kept").OK()
		r.Jump(time.Minute)
		if calls := phone.Calls(); len(calls) == 0 || strings.Contains(fmt.Sprint(calls[0].Raw), "private") {
			t.Errorf("the sink got %v", calls)
		}
		r.Jump(2 * time.Hour)
		if logs, blocks := r.Count(`SELECT COUNT(*) FROM logs`), r.Count(`SELECT COUNT(*) FROM log_blocks`); logs != 1 || blocks != 1 {
			t.Errorf("%d logs and %d blocks are left", logs, blocks)
		}
		open.logIs("kept", true)
	}, testbed.Settings{"RETENTION": "1h"})
}

func TestWriteLogComesWithHeartbeatAndIsNotListed(t *testing.T) {
	each(t, func(t *testing.T, r rig) {
		r.Change(J{"verbs": []string{"claim", "heartbeat"}})
		r.start().write(0, "x").OK()
		for tool, err := range r.Agent.Session.Tools(t.Context(), nil) {
			if err != nil || strings.HasSuffix(tool.Name, "_log") {
				t.Errorf("listed %v, %v", tool, err)
			}
		}
	})
}
