package heap

import "testing"

func TestRoomFollowsTheLoadWithinBounds(t *testing.T) {
	const mb = 1 << 20
	for name, c := range map[string]struct{ live, recent, room float64 }{
		"idle":                {8 * mb, 0, 4 * mb},
		"a short burst":       {40 * mb, 40 * mb, 10 * mb},
		"steady ingest":       {7 * mb, 300 * mb, 28 * mb},
		"a large body":        {100 * mb, 500 * mb, 28 * mb},
		"a heap past all use": {1000 * mb, 0, 200 * mb},
	} {
		if room := c.live * float64(percent(c.live, c.recent)) / 100; room != c.room {
			t.Errorf("%s: the heap may grow by %.1f MB, want %.1f", name, room/mb, c.room/mb)
		}
	}
}

func TestTheLimitLeavesRoomAboveWhatIsLive(t *testing.T) {
	if small, large := softLimit(8<<20), softLimit(1000<<20); small != ceiling || large < 1200<<20 {
		t.Errorf("the limits are %d and %d MB", small>>20, large>>20)
	}
}
