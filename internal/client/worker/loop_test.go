package worker

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestTheRestGrowsToACapAndASuccessEndsIt(t *testing.T) {
	var b brake
	var rests []int
	for range 12 {
		rests = append(rests, int(b.finish(broken, b.start(false)).Seconds()))
	}
	if want := []int{0, 0, 5, 10, 20, 40, 80, 160, 320, 600, 600, 600}; !slices.Equal(rests, want) {
		t.Errorf("the rests are %v, want %v", rests, want)
	}
	if b.finish(unknown, b.start(false)); b.probing || !b.start(false) {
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
		if b.start(false); b.finish(broken, false) != 0 || !b.probing {
			t.Error("an older run was taken for the probe")
		}
	})
}

func TestUntriedTodosRunDuringARestAndDoNotLengthenIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var b brake
		for range 10 {
			b.finish(broken, b.start(b.sparing()))
		}
		if time.Until(b.until) != firstRest || !b.sparing() {
			t.Errorf("after ten failures: %+v", b)
		}
		time.Sleep(firstRest)
		if b.sparing() || !b.start(false) || !b.sparing() || b.start(true) || !b.probing {
			t.Errorf("there must be one probe, and untried todos beside it: %+v", b)
		}
	})
}
