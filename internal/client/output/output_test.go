package output

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/wire"
)

func TestWhichValuesAreMasked(t *testing.T) {
	for entry, want := range map[string]string{
		"ANTHROPIC_API_KEY=sk-ant-123456":               "***",
		"gh_token=ghp_123456":                           "***",
		"PGPASSWORD=hunter22":                           "***",
		"MYSQL_PWD=hunter22":                            "***",
		"AWS_SECRET_ACCESS_KEY=abc/def+ghi":             "***",
		"API_KEY2=hunter22":                             "***",
		"DEPLOY_KEY=first line\r\nsecond line\n":        "***\r\n***\n",
		"DATABASE_URL=postgres://app:p%40ssword@db/app": "postgres://app:***@db/app",
		"A_URL=postgres://app:p%2fss!word@db/app":       "postgres://app:***@db/app",
		"B_URL=redis://:pa#ss^w@rd%@db":                 "redis://:***@db",
		"C_URL=jdbc:mysql://app:hunter22@db/app?as=a@b": "jdbc:mysql://app:***@db/app?as=a@b",
		"D_URL=http://localhost:4873/@scope/name":       "http://localhost:4873/@scope/name",
		"E_URL=http://localhost:4873/packages/@scope":   "http://localhost:4873/packages/@scope",
		"API_KEYS=hunter22":                             "***",
		"PWD=/home/someone":                             "/home/someone",
		"PATH=/usr/local/bin":                           "/usr/local/bin",
		"GIT_AUTHOR_NAME=The Reviewer":                  "The Reviewer",
		"SSH_AUTH_SOCK=/run/agent":                      "/run/agent",
		"TOKEN_FILE=/etc/token":                         "/etc/token",
		"MAX_THINKING_TOKENS=100000":                    "100000",
		"USE_TOKEN=true":                                "true",
	} {
		_, value, _ := strings.Cut(entry, "=")
		if got := SecretsIn([]string{entry}).Mask(value); got != want {
			t.Errorf("%q is shown as %q, want %q", entry, got, want)
		}
	}
	if got := SecretsIn([]string{`PASSWORD=a"b\c<d`}).Mask(`{"p":"a\"b\\c<d","q":"a\"b\\c\u003cd"}`); got != `{"p":"***","q":"***"}` {
		t.Errorf("in JSON: %s", got)
	}
}

func FuzzMaskingDoesNotDependOnTheWrites(f *testing.F) {
	f.Add("one secretsecret and a secre", "secret", "secrets", uint8(1))
	f.Add("abcabcabca", "abca", "cab", uint8(2))
	f.Fuzz(func(t *testing.T, stream, a, b string, size uint8) {
		if a == "" || b == "" || strings.Contains(a+b, "*") {
			return
		}
		secrets := Secrets{[]byte(a), []byte(b)}
		var got strings.Builder
		m := secrets.Masker(&got)
		for piece := range slices.Chunk([]byte(stream), int(size)+1) {
			_, _ = m.Write(piece)
		}
		m.Flush()
		if whole := secrets.Mask(stream); got.String() != whole || strings.Contains(whole, a) || strings.Contains(whole, b) {
			t.Errorf("in pieces %q, whole %q", got.String(), whole)
		}
		if !strings.Contains(stream, a) && !strings.Contains(stream, b) && got.String() != stream {
			t.Errorf("%q became %q", stream, got.String())
		}
	})
}

func TestALogKeepsBothEndsInBoundedMemory(t *testing.T) {
	var log Log
	var all []byte
	stored := map[int][]byte{}
	down, last := false, false
	store := func(_ context.Context, part wire.LogInput) error {
		if down {
			return errors.New("down")
		}
		stored[part.Offset], last = part.Data, part.Last
		return nil
	}
	for i := range 700 {
		piece := bytes.Repeat([]byte{byte(i), byte(i >> 8), 7}, 10_007)
		_, _ = log.Write(piece)
		all = append(all, piece...)
		if down = i > 20; i%10 == 0 && (log.Send(t.Context(), false, store) != nil) != down {
			t.Fatal("Send hid the error")
		}
	}
	down = false
	held := len(log.pages) * pageSize
	if err := log.Send(t.Context(), true, store); err != nil || !last {
		t.Fatal(err, last)
	}
	total := 0
	for offset, data := range stored {
		total += len(data)
		if len(data) > wire.MaxLogPart || !bytes.Equal(data, all[offset:offset+len(data)]) || offset >= wire.LogEnds && offset < len(all)-wire.LogEnds {
			t.Errorf("the part at %d is wrong", offset)
		}
	}
	if end, cut := log.End(9); total != 2*wire.LogEnds || held > 2*wire.LogEnds || len(log.pages) > 2 || !cut || !bytes.HasSuffix(all, end) {
		t.Errorf("%d bytes were sent, and %d held", total, held)
	}
}

func TestLinesAreWholeAndNamed(t *testing.T) {
	var got strings.Builder
	a, b := &Lines{Prefix: "a| ", To: &got}, &Lines{Prefix: "b| ", To: &got}
	_, _ = a.Write([]byte("one\ntw"))
	_, _ = b.Write([]byte("other\n\nend"))
	_, _ = a.Write([]byte("o\n"))
	a.Flush()
	b.Flush()
	if want := "a| one\nb| other\nb| \na| two\nb| end\n"; got.String() != want {
		t.Errorf("got %q", got.String())
	}
}

func BenchmarkOutput(b *testing.B) {
	piece := bytes.Repeat([]byte("a line of some ordinary output\n"), 1000)
	m := SecretsIn([]string{"A_KEY=sk-ant-0123456789", "B_TOKEN=ghp_0123456789", "PASSWORD=open sesame"}).Masker(&Log{})
	b.SetBytes(int64(len(piece)))
	for b.Loop() {
		_, _ = m.Write(piece)
	}
}
