package disk

import "testing"

func TestSizesAreReadAndWrittenAsPeopleDo(t *testing.T) {
	for typed, want := range map[string]Bytes{
		"500MB": 500e6, " 1.5 GiB ": 3 << 29, "20g": 20 << 30, "20Gi": 20 << 30, "1tb": 1e12, //nolint:gocritic // people type such spaces
		"20": 0, "": 0, "-1GB": 0, "1,5GB": 0, "0GB": 0, "GB": 0, "9999TB": 0,
	} {
		if got, err := ParseBytes(typed); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q is %d (%v), want %d", typed, got, err, want)
		}
	}
	for size, want := range map[Bytes]string{0: "0 KiB", 1536: "1.5 KiB", 25 * MiB: "25 MiB", 20*GiB - 1: "19.9 GiB", 2048 * GiB: "2048 GiB"} {
		if size.String() != want {
			t.Errorf("%d is written %s, want %s", size, size, want)
		}
	}
}

func FuzzParseBytes(f *testing.F) {
	f.Add("1.5 GiB")
	f.Add("2000kb")
	f.Fuzz(func(t *testing.T, typed string) {
		size, err := ParseBytes(typed)
		if err != nil || size < KiB {
			return
		}
		if again, err := ParseBytes(size.String()); err != nil || again > size || again < size/10*9 {
			t.Errorf("%q is %d, which is written %s and read as %d (%v)", typed, size, size, again, err)
		}
	})
}
