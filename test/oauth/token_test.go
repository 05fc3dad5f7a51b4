package oauth_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestACodeNeedsAllThatItWasIssuedFor(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f, other := r.flow(), r.flow()
		code := f.Allow(r.Endpoint.ID).Sent().Get("code")
		for _, c := range []struct {
			code, name string
			values     []string
		}{
			{"unsupported_grant_type", "grant_type", []string{"client_credentials"}},
			{"invalid_request", "code", nil},
			{"invalid_request", "code", []string{code, code}},
			{"invalid_request", "code_verifier", nil},
			{"invalid_request", "client_id", nil},
			{"invalid_request", "padding", []string{strings.Repeat("x", 17<<10)}},
			{"invalid_grant", "code", []string{"sbx_\x00"}},
			{"invalid_grant", "code_verifier", []string{other.Verifier}},
			{"invalid_grant", "code_verifier", f.Query["code_challenge"]},
			{"invalid_grant", "client_id", other.Query["client_id"]},
			{"invalid_grant", "redirect_uri", []string{"http://localhost:1/callback"}},
			{"invalid_target", "resource", []string{base + "/mcp/" + r.Owner.Vend().Slug}},
			{"invalid_target", "resource", []string{base + "/mcp"}},
			{"invalid_target", "resource", []string{"https://other.example" + r.path()}},
		} {
			form := f.ExchangeForm(code)
			form[c.name] = c.values
			refused(t, r.token(form), c.code)
		}
		form := f.ExchangeForm(code)
		form.Del("client_id")
		basic := "Basic " + base64.StdEncoding.EncodeToString([]byte(f.Query.Get("client_id")+":"))
		a := r.back.PostForm("/oauth/token", form, "Authorization", basic).Has(J{"token_type": "Bearer", "expires_in": 3600})
		equal(t, a.Header.Get("Cache-Control"), "no-store")

		// Without the verifier, a second use harms nobody.
		form = f.ExchangeForm(code)
		form.Set("code_verifier", other.Verifier)
		refused(t, r.token(form), "invalid_grant")
		r.ping(r.path(), a.Str("access_token")).OK()
		refused(t, r.token(f.ExchangeForm(code)), "invalid_grant")
		r.ping(r.path(), a.Str("access_token")).Refused("unauthorized")

		code = f.Allow(r.Endpoint.ID).Sent().Get("code")
		r.Clock.Advance(2 * time.Minute)
		refused(t, r.token(f.ExchangeForm(code)), "invalid_grant")
	})
}

func (r *rig) race(form url.Values) []testbed.Answer {
	answers := make([]testbed.Answer, 8)
	testbed.Together(len(answers), func(i int) { answers[i] = r.Owner.On(r.Replica(i)).PostForm("/oauth/token", form) })
	return answers
}

func TestARaceForACodeHasOneWinner(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f, winners := r.flow(), 0
		for _, a := range r.race(f.ExchangeForm(f.Allow(r.Endpoint.ID).Sent().Get("code"))) {
			if a.Status == http.StatusOK {
				winners++
			} else {
				refused(t, a, "invalid_grant")
			}
		}
		equal(t, winners, 1)
		equal(t, r.Count(`SELECT COUNT(*) FROM oauth_tokens`), 0)
	})
}

func TestARaceToRefreshGivesAllTheSamePair(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		first := r.Endpoint.Authorize()
		answers := r.race(refreshForm(first))
		for _, a := range answers {
			equal(t, a.OK().Raw, answers[0].Raw)
		}
		r.ping(r.path(), answers[0].Str("access_token")).OK()
		second := r.refresh(first) // a straggler
		equal(t, second.Access, answers[0].Str("access_token"))
		r.works(first)
		r.works(r.refresh(second))
		r.ping(r.path(), first.Access).Refused("unauthorized")
	})
}

func TestARefreshWhoseAnswerWasLost(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		held := r.Endpoint.Authorize()
		r.works(held)
		lost := r.refresh(held)
		r.Advance(time.Minute)
		next := r.refresh(held)
		r.works(next)
		r.ended(lost) // whoever shows it is not the client
		r.ended(next)
	})
}

func TestReuseOfARefreshTokenEndsTheGrant(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		bystander, spent := r.Endpoint.Authorize(), r.Endpoint.Authorize()
		next := r.refresh(spent)
		r.works(next)
		r.Advance(30 * time.Second)
		refused(t, r.token(refreshForm(spent)), "invalid_grant")
		r.ended(next)

		spent = r.Endpoint.Authorize()
		next = r.refresh(r.refresh(r.refresh(spent)))
		refused(t, r.token(refreshForm(spent)), "invalid_grant")
		r.ended(next)

		form := refreshForm(bystander)
		form.Set("client_id", spent.ClientID)
		refused(t, r.token(form), "invalid_grant")
		r.works(r.refresh(bystander))
		equal(t, r.Replica(1).Metric(`switchboard_oauth_steps_total{outcome="reused",step="refresh"}`), 2)
	})
}

func TestTokensLapse(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		held := r.Endpoint.Authorize()
		r.Do("GET /clients", nil).Has(J{"clients.0.name": "Test client", "clients.0.place": "localhost:49152", "clients.0.last_used_at": nil})
		r.Advance(59 * time.Minute)
		r.works(held)
		r.Do("GET /clients", nil).Has(J{"clients.0.created_at": testbed.Monday, "clients.0.last_used_at": r.Clock.Now()})
		shows(t, r.person.Get("/endpoints/"+r.Endpoint.Slug), http.StatusOK, "Test client", "localhost:49152", held.GrantID)
		r.Advance(time.Minute)
		r.ping(r.path(), held.Access).Refused("unauthorized")
		for range 2 {
			r.Advance(89 * 24 * time.Hour)
			held = r.refresh(held)
			r.works(held)
		}
		r.Clock.Advance(90 * 24 * time.Hour)
		r.ended(held)
		r.Do("GET /clients", nil).Has(J{"clients.#": 0})
		r.Advance(0)
		equal(t, r.Count(`SELECT (SELECT COUNT(*) FROM oauth_grants) + (SELECT COUNT(*) FROM oauth_tokens)`), 0)
	})
}

func TestEveryWayThatAGrantEnds(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		revoke := func(token string) { r.Owner.PostForm("/oauth/revoke", url.Values{"token": {token}}).OK() }
		revoke("unknown")
		for _, end := range []func(testbed.Tokens){
			func(held testbed.Tokens) { revoke(held.Access) },
			func(held testbed.Tokens) { revoke(held.Refresh) },
			func(held testbed.Tokens) { r.Do("DELETE /clients/"+held.GrantID, nil).OK() },
			func(testbed.Tokens) { r.Do("POST /token", nil).OK() },
			func(testbed.Tokens) { r.Do("DELETE", nil).OK() },
			func(testbed.Tokens) { r.Clock.Advance(time.Minute) }, // its ttl, before any sweep
		} {
			r.Vend(J{"ttl": "1m"})
			held := r.Endpoint.Authorize()
			r.works(held)
			end(held)
			r.ended(held)
		}
	})
}

func TestAWaitingClaimNoticesWhatChanged(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for why, change := range map[string]func(testbed.Tokens){
			"token ended": func(held testbed.Tokens) { r.Do("DELETE /clients/"+held.GrantID, nil).OK() },
			"not granted": func(testbed.Tokens) { r.Change(J{"verbs": []string{"list_todos"}}) },
		} {
			r.Vend()
			held := r.Endpoint.Authorize()
			agent, answer := r.holding(held).Connect(), make(chan testbed.Answer, 1)
			go func() { answer <- agent.Call("claim_next", J{"wait_seconds": 55}) }()
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			if err := r.Clock.BlockUntilContext(ctx, 1); err != nil {
				t.Fatal(err)
			}
			cancel()
			change(held)
			id := r.Endpoint.Push()
			(<-answer).Refused("forbidden", why)
			r.Owner.Do("GET /todos/"+id, nil).Has(J{"state": "pending"})
		}
	})
}

func TestADoorbellStreamEndsWithItsToken(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		held := r.Endpoint.Authorize()
		r.Endpoint.Token = held.Access
		stream := r.Listen(1)
		r.Endpoint.Push()
		testbed.Eventually(t, "it rings", func() bool { return len(stream.Take()) > 0 })
		r.Do("DELETE /clients/"+held.GrantID, nil).OK()
		r.Endpoint.Push()
		stream.Ends()
		equal(t, len(stream.Take()), 0)

		r.Vend()
		r.Endpoint.Token = r.Endpoint.Authorize().Access
		stream = r.Listen(1)
		r.Advance(time.Hour)
		stream.Ends()
	})
}

func TestNoSecretIsLoggedOrStored(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f := r.flow()
		code := f.Allow(r.Endpoint.ID).Sent().Get("code")
		a := r.token(f.ExchangeForm(code)).OK()
		first := testbed.Tokens{ClientID: f.Query.Get("client_id"), Access: a.Str("access_token"), Refresh: a.Str("refresh_token")}
		second := r.refresh(first)
		r.works(second)

		kept := []byte(r.Do("GET /clients", nil).OK().Raw)
		for table, columns := range map[string][]string{
			"oauth_grants": {"code_hash", "family_hash", "refresh_hash", "previous_hash", "salt"}, "oauth_tokens": {"hash"},
		} {
			for _, column := range columns {
				values, err := db.Values[[]byte](t.Context(), r.DB, `SELECT `+column+` FROM `+table)
				if err != nil {
					t.Fatal(err)
				}
				kept = append(kept, slices.Concat(values...)...)
			}
		}
		refused(t, r.token(f.ExchangeForm(code)), "invalid_grant")
		equal(t, strings.Contains(r.Logs(), "used twice"), true)
		for secret := range strings.SplitSeq(strings.Join([]string{code, f.Verifier, first.Access, first.Refresh, second.Access, second.Refresh}, "."), ".") {
			if strings.Contains(string(kept)+r.Logs(), secret[4:]) {
				t.Errorf("%s is kept", secret)
			}
		}
	})
}
