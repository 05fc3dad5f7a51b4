package channel

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func eventsOf(stream string) (events []string, err error) {
	err = readEvents(iotest.HalfReader(strings.NewReader(stream)), func(data []byte) { events = append(events, string(data)) })
	return events, err
}

func TestEvents(t *testing.T) {
	for stream, want := range map[string][]string{
		":\n\n":                              {""},
		"event: message\nid: 1\ndata: a\n\n": {"a"},
		"data:a\r\ndata:  b\r\n\r\n":         {"a\n b"},
		"data: whole\n\ndata: cut off\n":     {"whole"},
	} {
		if got, err := eventsOf(stream); !slices.Equal(got, want) || !errors.Is(err, errEnded) {
			t.Errorf("%q: %q, %v", stream, got, err)
		}
	}
	for _, endless := range []string{"data: " + strings.Repeat("a", maxEvent), strings.Repeat("data: aaaaaaaa\n", maxEvent/8)} {
		if got, err := eventsOf(endless + "\n\n"); got != nil || errors.Is(err, errEnded) {
			t.Errorf("%d events, %v", len(got), err)
		}
	}
}

// Whatever came before it, an event is read as it was written.
func FuzzEvents(f *testing.F) {
	f.Add(":\n\ndata: {", "{}\n data: a")
	f.Fuzz(func(t *testing.T, before, data string) {
		if data = strings.ReplaceAll(data, "\r", ""); len(before)+len(data) > maxEvent/2 {
			t.Skip()
		}
		got, _ := eventsOf(before + "\n\ndata: " + strings.ReplaceAll(data, "\n", "\ndata: ") + "\n\n")
		if len(got) == 0 || got[len(got)-1] != data {
			t.Errorf("read %q", got)
		}
	})
}
