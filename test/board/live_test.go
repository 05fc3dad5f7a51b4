package board_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// longestRest is more than a stream waits between two renderings on the slowest machine.
const longestRest = 20 * testbed.Patience

func TestAStreamSendsAChangeMadeOnAnotherReplica(t *testing.T) {
	eachSite(t, func(t *testing.T, s *testbed.Site) {
		e := s.Owner.Vend()
		live := s.Owner.On(s.Replica(1)).AsGuest().Watch("/todos")
		live.Displays(http.StatusOK, "No todos yet")
		for _, title := range []string{"the first to come", "the second to come"} {
			e.Push(J{"title": title})
			s.Clock.Advance(longestRest)
			if page, _ := live.Next(); !strings.Contains(page, title) {
				t.Fatalf("%q is not in %s", title, page)
			}
		}
	})
}

func TestAStreamEndsWithItsAccessBeforeItShowsAnythingNewer(t *testing.T) {
	eachSite(t, func(t *testing.T, s *testbed.Site) {
		team := s.Owner.NewTeam("crew")
		e := team.Vend()
		member := func(o testbed.Owner) string { return "/teams/" + team.Team + "/members/" + o.ID() }
		for _, c := range []struct {
			how, page string
			end       func(testbed.Owner) testbed.Answer
			then      int
		}{
			{"removed", "/todos", func(o testbed.Owner) testbed.Answer { return team.Do("DELETE "+member(o), nil) }, http.StatusNotFound},
			{"made a plain member", "/settings/notifications/log", func(o testbed.Owner) testbed.Answer {
				return team.Do("PATCH "+member(o), J{"role": "member"})
			}, http.StatusForbidden},
			{"signed out", "/todos", func(o testbed.Owner) testbed.Answer {
				return o.Do("DELETE /sessions/"+o.Do("GET /sessions", nil).OK().Str("sessions.0.id"), nil)
			}, http.StatusUnauthorized},
		} {
			admin := team.Recruit("admin").For("")
			g, path := admin.On(s.Replica(1)).AsGuest(), baseOf(team)+c.page
			live := g.Watch(path)
			live.Displays(http.StatusOK)
			c.end(admin).OK()
			e.Push(J{"title": "newer"})
			s.Clock.Advance(longestRest)
			if page, open := live.Next(); open {
				t.Errorf("one who was %s is sent %s", c.how, page)
			}
			g.Watch(path).Displays(c.then)
		}
	})
}

func TestAHeldEventsStreamLeavesItsPayloadUnread(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		g, path := o.AsGuest(), "/events/"+quarantine(t, o, "held words")
		ofPayload := []string{"held words", "Trust stranger"}
		g.Get(path).Displays(http.StatusOK, ofPayload...)
		live := g.Watch(path).Displays(http.StatusOK, "Quarantined", "/rules")
		for _, words := range ofPayload {
			if strings.Contains(live.Raw, words) {
				t.Errorf("the stream has %q", words)
			}
		}
	})
}

// The clock stands still, so no stream ends by itself. One that outlasted the
// shutdown's grace would be cut off, which Next refuses.
func TestAShutdownEndsOpenStreams(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		server := bed.Start()
		g := server.Owner().AsGuest()
		pages := []testbed.LivePage{g.Watch("/"), g.Watch("/todos"), g.Watch("/endpoints")}
		if open := server.Metric("switchboard_board_streams"); int(open) != len(pages) {
			t.Fatalf("%v streams are open", open)
		}
		server.Stop()
		for _, live := range pages {
			if page, open := live.Next(); open {
				t.Errorf("a stream goes on with %s", page)
			}
		}
	})
}
