package worker

import (
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheRestGrowsToACapAndASuccessEndsIt(t *testing.T) {
	var b brake
	var rests []int
	for range 12 {
		rests = append(rests, int(b.finish(broken, b.start()).Seconds()))
	}
	if want := []int{0, 0, 5, 10, 20, 40, 80, 160, 320, 600, 600, 600}; !slices.Equal(rests, want) {
		t.Errorf("the rests are %v, want %v", rests, want)
	}
	if b.finish(unknown, b.start()); b.probing || !b.start() {
		t.Error("a bad todo must lead to another probe")
	}
	if b.finish(healthy, true); b != (brake{}) {
		t.Errorf("after a success: %+v", b)
	}
}

func TestRunsThatFailTogetherCountAsOneStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b brake
		for range 16 {
			b.finish(broken, false)
		}
		if rest := time.Until(b.until); rest != firstRest {
			t.Errorf("the rest is %v", rest)
		}
		if b.start(); b.finish(broken, false) != 0 || !b.probing {
			t.Error("an older run was taken for the probe")
		}
	})
}

func TestADrainEndsOnceTheBrakeComesOn(t *testing.T) {
	l := &loop{Worker: &Worker{Drain: true, Log: slog.New(slog.DiscardHandler)}}
	runs := 0
	for ; !l.stopping && runs < 100; runs++ {
		l.running++
		l.finished(outcome{verdict: broken, probe: l.brake.start()})
	}
	if runs != 3 || l.err == nil {
		t.Errorf("after %d runs: %v", runs, l.err)
	}
}

func TestTheCommandIsGoneBeforeAnyLeaseLapses(t *testing.T) {
	for _, length := range []time.Duration{time.Second, 8 * time.Second, 2 * time.Minute, 24 * time.Hour} {
		sent := time.Now()
		l := lease{length: length, ends: sent.Add(length)}
		if asked := l.deadline().Add(-l.notice()); !l.deadline().Before(l.ends) || asked.Before(sent.Add(2*l.beat())) {
			t.Errorf("a lease of %v: SIGTERM after %v, SIGKILL after %v", length, asked.Sub(sent), l.deadline().Sub(sent))
		}
	}
}
