package money

import (
	"strconv"
	"testing"
)

func TestAmountsAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]string{
		"20": "$20.00", " $20.5 ": "$20.50", "$ 1,000": "$1000.00", ".5": "$0.50", "0": "$0.00", "5e-05": "$0.00005", "0.0000000001": "$0.000001",
		"": "", "20,5": "", "0,500": "", "00": "", "-1": "", "NaN": "", "Inf": "", "0x10": "", "€20": "", "99999999999999999999": "",
	} {
		got := ""
		if dollars, err := ParseDollars(written); err == nil {
			got = FromDollars(dollars).String()
		}
		if got != want {
			t.Errorf("%q is %q, want %q", written, got, want)
		}
	}
}

func FuzzAnAmountSurvivesBeingWritten(f *testing.F) {
	for _, seed := range []string{"20", "$1,000.25", ".000001", "5e-05"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		dollars, err := ParseDollars(written)
		if err != nil {
			return
		}
		amount := FromDollars(dollars)
		again, err := ParseDollars(strconv.FormatFloat(amount.Dollars(), 'f', -1, 64))
		if err != nil || FromDollars(again) != amount || (amount > 0) != (dollars > 0) {
			t.Errorf("%q is %d, and then %v, %v", written, amount, again, err)
		}
	})
}
