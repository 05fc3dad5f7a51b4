package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strings"
	"testing"
)

func TestEverySpellingOfAKeyIsTheSameKey(t *testing.T) {
	raw := bytes.Repeat([]byte{0xfb, 0xff}, 16)
	first, err := NewBox(hex.EncodeToString(raw))
	if err != nil {
		t.Fatal(err)
	}
	sealed := first.Seal("row", "plain")
	for _, key := range []string{
		strings.ToUpper(hex.EncodeToString(raw)),
		" " + base64.StdEncoding.EncodeToString(raw) + "\r\n",
		base64.RawURLEncoding.EncodeToString(raw),
	} {
		box, err := NewBox(key)
		if err != nil {
			t.Fatalf("%q: %v", key, err)
		}
		if got, err := box.Open("row", sealed); err != nil || got != "plain" {
			t.Errorf("%q opened %q, %v", key, got, err)
		}
	}
	for _, key := range []string{"", "hunter2", hex.EncodeToString(raw[:16])} {
		if _, err := NewBox(key); err == nil {
			t.Errorf("%q was accepted", key)
		}
	}
}

func TestASealedSecretOpensOnlyForItsRowAndKey(t *testing.T) {
	box, _ := NewBox(NewKey())
	other, _ := NewBox(NewKey())
	sealed := box.Seal("a", "plain")
	if _, err := box.Open("b", sealed); err == nil {
		t.Error("opened for another row")
	}
	if _, err := other.Open("a", sealed); err == nil {
		t.Error("opened with another key")
	}
}
