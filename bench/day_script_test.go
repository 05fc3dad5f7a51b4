package main

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestWhatIsStillCurrentAfterTenMinutesNeedsARun(t *testing.T) {
	var s script
	var want []*deed
	for _, d := range []struct {
		minute, pull int
		action       string
		needed       bool
	}{
		{0, 1, opened, false}, {1, 1, commented, true}, {2, 2, opened, true}, {9, 1, pushed, true},
		{19, 1, pushed, false}, {20, 1, commented, false}, {25, 1, closed, false}, {25, 2, closed, false},
	} {
		s.deeds = append(s.deeds, &deed{at: time.Duration(d.minute) * time.Minute, pull: d.pull, action: d.action})
		if d.needed {
			want = append(want, s.deeds[len(s.deeds)-1])
		}
	}
	if got := s.needs(); !slices.Equal(got, want) {
		t.Errorf("%d deeds need a run, and not the %d that should", len(got), len(want))
	}
}

func TestASeedMakesOneDay(t *testing.T) {
	if !reflect.DeepEqual(newScript(1), newScript(1)) || reflect.DeepEqual(newScript(1), newScript(2)) {
		t.Error("the day does not follow from its seed")
	}
}
