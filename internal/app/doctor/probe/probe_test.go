package probe

import (
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/secret"
)

func FuzzOnlyOurOwnAnswerOpens(f *testing.F) {
	box, _ := secret.NewBox(secret.NewKey())
	other, _ := secret.NewBox(secret.NewKey())
	ticket := Ticket(box, time.Now())
	f.Add(ticket)
	f.Add(other.SealJSON(sealedAs+ticket, Answer{}))
	f.Add(`{"BaseURL": "x"}`)
	f.Fuzz(func(t *testing.T, body string) {
		if _, ok := Open(box, ticket, body); ok {
			t.Errorf("%q opens", body)
		}
	})
}
