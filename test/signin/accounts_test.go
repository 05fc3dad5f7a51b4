package signin_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestTheQuestionIsOneBrowsersAndActsOnlyOnWhatItShowed(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		person, who := r.Replica(0).Owner(), user("1", "dev@example.com")
		guest, answer := r.signIn(who)
		question, _ := asked(answer)
		asNew := guest.Get(question).Displays(http.StatusOK, "Are you new here?").Filled()

		other := person.AsGuest()
		other.Get(question).Displays(http.StatusForbidden, "another browser")
		other.Post(question, "to", person.ID()).LeadsTo(question)
		guest.Post(person.SignInLink())
		guest.Submit(question, asNew).LeadsTo(question)
		connect := guest.Get(question).Displays(http.StatusOK, "Connect single sign-on?").Filled()
		if r.Count(`SELECT COUNT(*) FROM identities`) > 0 {
			t.Error("the identity has an account")
		}

		// The identity gets an account elsewhere, whose person is then shut out.
		left, answer := r.signIn(who)
		unanswered, _ := asked(answer)
		_, second := r.admitted(who)
		left.Post(unanswered).LeadsTo(unanswered)
		left.Get(unanswered).Displays(http.StatusConflict, "sign in again")
		guest.Submit(question, connect).LeadsTo(question)
		move := guest.Get(question).Displays(http.StatusOK, "Move it here").Filled()
		if err := (&owner.Owners{DB: r.DB}).SetDisabled(t.Context(), second.ID(), true); err != nil {
			t.Fatal(err)
		}
		guest.Submit(question, move).Displays(http.StatusForbidden, "shut out")
		person.Do("GET /identities", nil).Has(J{"identities.#": 0})

		guest, answer = r.signIn(user("2", "late@example.com"))
		question, _ = asked(answer)
		r.Clock.Advance(15 * time.Minute)
		guest.Post(question).LeadsTo(question)
		guest.Get(question).Displays(http.StatusForbidden, "15 minutes")
	})
}

func TestSigningOutEndsAnOpenQuestion(t *testing.T) {
	eachRig(t, func(_ *testing.T, r *rig) {
		who := user("1", "dev@example.com")
		guest, answer := r.signIn(who)
		question, _ := asked(answer)
		agree(guest, guest.Get(r.visit(guest, "/oidc/start", who))).LeadsTo(root + "/") // in a second tab
		guest.Post(root + "/signout")

		guest.Post(r.Replica(0).Owner().SignInLink())
		guest.Get(question).Displays(http.StatusForbidden, "this sign-in is over")
	})
}

func TestTheLastWayInStays(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		guest, person := r.admitted(user("1", "dev@example.com"))
		key, identity := person.Do("GET /keys", nil).Str("keys.0.id"), person.Do("GET /identities", nil).Str("identities.0.id")
		if err := (&owner.Owners{DB: r.DB, Clock: r.Clock}).Link(t.Context(), person.ID(), owner.Claims{Issuer: "https://former.example", Subject: "1"}); err != nil {
			t.Fatal(err)
		}
		var answers [2]testbed.Answer
		testbed.Together(2, func(i int) {
			answers[i] = guest.Post(root+[]string{"/do/revoke_key", "/do/unlink_identity"}[i], "id", []string{key, identity}[i])
		})
		if a, b := answers[0].Status, answers[1].Status; min(a, b) != http.StatusSeeOther || max(a, b) != http.StatusConflict {
			t.Errorf("revoking got %d, and disconnecting %d", a, b)
		}
		guest.Get(root+account).Displays(http.StatusOK, "Your only way in")
	})
}

func TestAbandonedTripsDoNotPileUp(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		guest := r.Replica(0).Guest()
		long := "?next=" + url.QueryEscape("todos?search="+strings.Repeat("a", 5000))
		for _, start := range append(make([]string, 30), long, long, "") {
			guest.Get(root + "/signin" + start)
			guest.Post(root + "/oidc/start" + start).Displays(http.StatusSeeOther)
			size := 0
			for name, c := range guest.Cookies {
				size += len(name) + len(c.Value)
			}
			if size > 8000 {
				t.Fatalf("a proxy would refuse %d bytes of cookies", size)
			}
		}
	})
}
