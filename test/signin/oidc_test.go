package signin_test

import (
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/switchboard/switchboard/test/testbed"
)

// rig is a provider, and a server with one replica more if the database allows.
// A sign-in begins on one replica and ends on the other.
type rig struct {
	*testbed.Bed
	provider *mockoidc.MockOIDC
	down     atomic.Bool
	servers  []*testbed.Server
}

const root = "/tools/x"

// The providers date their tokens by the time at which the servers' clocks start.
func init() { mockoidc.NowFunc = func() time.Time { return testbed.Monday } }

func eachRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		provider, err := mockoidc.NewServer(nil)
		if err != nil {
			t.Fatal(err)
		}
		r := &rig{Bed: bed, provider: provider}
		_ = provider.AddMiddleware(func(next http.Handler) http.Handler { // fails only once it has started
			return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				if r.down.Load() {
					w.WriteHeader(http.StatusBadGateway)
					return
				}
				next.ServeHTTP(w, request)
			})
		})
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil {
			err = provider.Start(listener, nil)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = provider.Server.Close() })
		r.restart(nil)
		test(t, r)
	})
}

func (r *rig) restart(changes testbed.Settings) {
	for _, s := range r.servers {
		s.Stop()
	}
	settings := testbed.Settings{
		"BASE_URL": "https://board.example" + root, "OIDC_ALLOW": "Example.com, ops@example.org, work.example",
		"OIDC_ISSUER": r.provider.Issuer(), "OIDC_CLIENT_ID": r.provider.ClientID, "OIDC_CLIENT_SECRET": r.provider.ClientSecret,
	}
	maps.Copy(settings, changes)
	if r.servers = []*testbed.Server{r.Start(settings)}; r.At.URL != "" {
		r.servers = append(r.servers, r.Start(settings))
	}
}

func user(subject, address string) *mockoidc.MockUser {
	return &mockoidc.MockUser{Subject: subject, Email: address, EmailVerified: true}
}

// visit takes a guest to the provider, and returns the link back. tamper may change the request.
func (r *rig) visit(guest *testbed.Guest, start string, who mockoidc.User, tamper ...func(url.Values)) string {
	r.T.Helper()
	guest.Server = r.Replica(0).LocalURL
	to, err := url.Parse(guest.Post(root + start).Displays(http.StatusSeeOther).Header.Get("Location"))
	if err != nil || to.Query().Get("code_challenge_method") != "S256" || to.Query().Get("redirect_uri") != "https://board.example"+root+"/oidc/callback" {
		r.T.Fatalf("the way to the provider is %v, %v", to, err)
	}
	query := to.Query()
	for _, change := range tamper {
		change(query)
	}
	r.provider.QueueUser(who)
	guest.Server = r.Replica(1).LocalURL
	return testbed.Send(r.T, http.MethodGet, r.provider.AuthorizationEndpoint()+"?"+query.Encode(), nil).Header.Get("Location")
}

func (r *rig) signIn(who mockoidc.User) (*testbed.Guest, testbed.Answer) {
	r.T.Helper()
	guest := r.Replica(0).Guest()
	return guest, guest.Get(r.visit(guest, "/oidc/start", who))
}

// asked returns the address of the question that the answer leads to, if it leads to one.
func asked(a testbed.Answer) (question string, ok bool) {
	question = a.Header.Get("Location")
	return question, strings.HasPrefix(question, root+"/oidc/account?")
}

// agree presses the button of the question that the answer leads to, if there is one.
func agree(guest *testbed.Guest, a testbed.Answer) testbed.Answer {
	if question, ok := asked(a); ok {
		return guest.Submit(question, guest.Get(question).Displays(http.StatusOK).Filled())
	}
	return a
}

// admitted signs in, and returns the person behind the session.
func (r *rig) admitted(who mockoidc.User) (*testbed.Guest, testbed.Owner) {
	r.T.Helper()
	guest, answer := r.signIn(who)
	agree(guest, answer).Displays(http.StatusSeeOther)
	key := regexp.MustCompile(`sbk_\w+`).FindString(guest.Post(root + "/do/create_key").Raw)
	return guest, testbed.Owner{T: r.T, URL: guest.Server, Key: key}
}

func (r *rig) refused(who mockoidc.User, words ...string) {
	r.T.Helper()
	before := r.Count(`SELECT COUNT(*) FROM owners`)
	guest, answer := r.signIn(who)
	answer.Displays(http.StatusForbidden, words...)
	if len(guest.Cookies) > 0 || r.Count(`SELECT COUNT(*) FROM owners`) != before {
		r.T.Errorf("%v got a cookie or an account", who)
	}
}

// terse keeps the address out of the ID token, and says "true" in a string.
type terse struct {
	*mockoidc.MockUser
	userinfoSubject string
}

func (terse) Claims(_ []string, claims *mockoidc.IDTokenClaims) (jwt.Claims, error) {
	return claims, nil
}

func (u terse) Userinfo([]string) ([]byte, error) {
	return json.Marshal(J{"sub": u.userinfoSubject, "email": u.Email, "email_verified": "true"})
}

func TestOnlyVerifiedAddressesOnTheListGetIn(t *testing.T) {
	eachRig(t, func(_ *testing.T, r *rig) {
		for _, address := range []string{"dev@example.com", "Dev@EXAMPLE.com", "ops@example.org"} {
			r.admitted(user(address, address))
		}
		for _, address := range []string{
			"dev@evilexample.com", "dev@example.com.evil.example", "dev@sub.example.com", "dev@example.org", "xops@example.org", "example.com",
			"@example.com", "dev@example.com@evil.example", "dev@evil.example@example.com", "dev@wor\u212a.example", "dev\x00@example.com", "",
		} {
			r.refused(user("stranger", address), "not on this server")
		}
		r.refused(&mockoidc.MockUser{Subject: "stranger", Email: "dev@example.com"}, "not been verified")
		r.refused(terse{user("terse", "terse@example.com"), "somebody else"})
		r.admitted(terse{user("terse", "terse@example.com"), "terse"})
	})
}

func TestAnIdentityIsItsSubject(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		_, first := r.admitted(user("1", "dev@example.com"))
		first.Do("GET /me", nil).Has(J{"name": "dev"})
		if _, moved := r.admitted(user("1", "lead@example.com")); moved.ID() != first.ID() {
			t.Error("a new address made a new account")
		}
		local := r.Replica(0).Owner()
		namesake := user("3", "other@example.com")
		namesake.PreferredUsername = local.Do("GET /me", nil).Str("name")
		for _, who := range []*mockoidc.MockUser{user("2", "lead@example.com"), user("4", "dev@example.com"), namesake} {
			if _, got := r.admitted(who); got.ID() == first.ID() || got.ID() == local.ID() {
				t.Errorf("%v got into somebody's account", who)
			}
		}
	})
}

func TestAPersonLinksAnIdentityWhileSignedIn(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		person, who := r.Replica(0).Owner(), &mockoidc.MockUser{Subject: "1", Email: "home@example.net"}
		r.refused(who)
		r.Replica(0).Guest().Post(root + "/oidc/link").Displays(http.StatusUnauthorized)

		// A trip that one session began links nothing to the next.
		guest := person.AsGuest()
		back := r.visit(guest, "/oidc/link", who)
		guest.Post(r.Replica(0).Owner().SignInLink())
		guest.Get(back).Displays(http.StatusForbidden, "has ended")

		guest = person.AsGuest()
		guest.Get(root+account).Displays(http.StatusOK, "oidc/link")
		guest.Get(r.visit(guest, "/oidc/link", who)).LeadsTo(root + account)
		guest.Get(root+account).Displays(http.StatusOK, who.Email)
		if _, got := r.admitted(who); got.ID() != person.ID() {
			t.Error("the identity leads to another account")
		}
		other := r.Replica(0).Owner().AsGuest()
		question, _ := asked(other.Get(r.visit(other, "/oidc/link", who)))
		other.Get(question).Displays(http.StatusOK, "another account")
		person.Do("GET /identities", nil).Has(J{"identities.#": 1})

		person.Do("DELETE /identities/"+person.Do("GET /identities", nil).Str("identities.0.id"), nil).OK()
		r.refused(who)
	})
}

func TestAnAlertsLinkAndAnInvitationSurviveTheTrip(t *testing.T) {
	eachRig(t, func(_ *testing.T, r *rig) {
		guest := r.Replica(0).Guest()
		const start = "/oidc/start?next=todos%3Fstate%3Ddead_letter"
		guest.Get(guest.Get(root+"/todos?state=dead_letter").AsksToSignIn()).Displays(http.StatusOK, start)
		late := r.visit(guest, start, user("1", "dev@example.com"))
		r.Clock.Advance(time.Hour - time.Second)
		for range 2 { // the second is a reload
			guest.Get(late).Displays(http.StatusForbidden, "15 minutes", start)
		}
		r.provider.FastForward(time.Hour - time.Second)
		agree(guest, guest.Get(r.visit(guest, start, user("1", "dev@example.com")))).LeadsTo(root + "/todos?state=dead_letter")

		team := r.Replica(0).Owner().NewTeam("Ops")
		next := strings.TrimPrefix(team.Invite("admin").Str("url"), "https://board.example"+root)
		invited := func(who mockoidc.User) testbed.Answer {
			guest := r.Replica(0).Guest()
			return agree(guest, guest.Get(r.visit(guest, "/oidc/start?next="+next, who)))
		}
		// Those who get in anyway are asked first.
		invited(user("1", "dev@example.com")).LeadsTo(root + next)
		invited(user("2", "contractor@example.net")).LeadsTo(root + "/t/" + team.Team + "/")
		invited(user("3", "late@example.net")).Displays(http.StatusNotFound, "has been used")
		r.refused(user("3", "late@example.net"))
		_, contractor := r.admitted(user("2", "contractor@example.net"))
		contractor.Do("GET /teams", nil).Has(J{"teams.#.role": []string{"admin"}})
	})
}

func TestSomebodyWhoIsTakenOffTheListIsOutUntilPutBack(t *testing.T) {
	eachRig(t, func(_ *testing.T, r *rig) {
		who, local := user("1", "dev@example.com"), r.Replica(0).Owner()
		guest, person := r.admitted(who)
		link, invitation := person.SignInLink(), person.NewTeam("Own").Invite("member").Str("url")
		r.refused(user("1", "dev@example.net"), "no longer")

		r.restart(testbed.Settings{"OIDC_ALLOW": ""})
		guest.Server = r.Replica(0).LocalURL
		r.refused(who, "no longer")
		person.On(r.Replica(0)).Do("GET /todos", nil).Refused("forbidden", "OIDC_ALLOW")
		guest.Get(root+account).Displays(http.StatusForbidden, "no longer")
		r.Replica(0).Guest().Post(invitation, "name", "again").Displays(http.StatusNotFound)
		guest.Post(link)
		guest.Post(root+"/do/create_key").Displays(http.StatusForbidden, "no longer")
		local.On(r.Replica(0)).Do("GET /me", nil).OK()

		r.restart(nil)
		person.On(r.Replica(0)).Do("GET /todos", nil).OK()
	})
}

func TestATripIsBoundToItsBrowserNonceAndVerifier(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		who, guest, other := user("1", "dev@example.com"), r.Replica(0).Guest(), r.Replica(0).Guest()
		back := r.visit(guest, "/oidc/start", who)
		other.Get(back).Displays(http.StatusForbidden, "start again")
		r.visit(other, "/oidc/start", who)
		other.Get(back).Displays(http.StatusForbidden, "start again")
		guest.Get(back+"&error=access_denied").Displays(http.StatusForbidden, "access_denied")
		guest.Get(back).Displays(http.StatusForbidden, "start again")

		for _, field := range []string{"nonce", "code_challenge"} {
			guest.Get(r.visit(guest, "/oidc/start", who, func(q url.Values) { q.Set(field, "another") })).Displays(http.StatusServiceUnavailable)
		}
		back = r.visit(guest, "/oidc/start", who)
		r.Clock.Advance(11 * time.Minute) // past the ID token's life
		guest.Get(back).Displays(http.StatusServiceUnavailable)
		back = r.visit(guest, "/oidc/start", who)
		r.Clock.Advance(15 * time.Minute)
		guest.Get(back).Displays(http.StatusForbidden, "15 minutes")

		if r.Count(`SELECT COUNT(*) FROM sessions`) > 0 {
			t.Error("somebody got in")
		}
		for _, cause := range []string{"another nonce", "invalid_grant", "expired"} {
			if !strings.Contains(r.Logs(), cause) {
				t.Errorf("the log lacks %q", cause)
			}
		}
	})
}

func TestAProviderThatIsDownStopsNothingElse(t *testing.T) {
	eachRig(t, func(t *testing.T, r *rig) {
		r.down.Store(true)
		r.restart(nil)
		r.Replica(0).Guest().Post(root+"/oidc/start").Displays(http.StatusServiceUnavailable, "switchboard open")
		r.Replica(0).Owner().AsGuest().Get(root + account).Displays(http.StatusOK)
		r.down.Store(false)
		r.admitted(user("1", "dev@example.com"))

		// This provider repeats a wrong secret in its refusal.
		r.restart(testbed.Settings{"OIDC_CLIENT_SECRET": "mistyped-secret"})
		_, answer := r.signIn(user("1", "dev@example.com"))
		if answer.Displays(http.StatusServiceUnavailable); !strings.Contains(r.Logs(), "invalid_client") || strings.Contains(r.Logs()+answer.Raw, "mistyped") {
			t.Errorf("the log is %s", r.Logs())
		}
	})
}
