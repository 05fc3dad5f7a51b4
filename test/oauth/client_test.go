package oauth_test

import (
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/test/testbed"
)

func TestRegistration(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		a := testbed.Send(t, http.MethodPost, r.back.URL+"/oauth/register", J{
			"client_name": "a\x00\u202e\n" + strings.Repeat("界", 3000), "redirect_uris": []string{testbed.Callback},
			"token_endpoint_auth_method": "client_secret_post", "jwks": J{"keys": []J{}},
		}).Has(J{"token_endpoint_auth_method": "none", "client_secret": nil, "client_name": "a " + strings.Repeat("界", 57) + "…"})
		equal(t, a.Status, http.StatusCreated)
		for _, uri := range []string{
			"", "/callback", "http://app.example/", "http://localhost.app.example/", "http://localhost@app.example/", "https://a@app.example/", "https:///x",
			"https://app.example/#x", `https://app.example\@b.example/`, "https://аpp.example/", "https://%D0%B0pp.example/", "https://app.example/ x",
			"javascript:alert(1)", "JavaScript://x/%0Aalert(1)", "data:text/html,x", "file:///x", "https://app.example/" + strings.Repeat("x", 500),
		} {
			refused(t, register(r.back, "x", testbed.Callback, uri), "invalid_redirect_uri")
		}
		refused(t, register(r.back, "x"), "invalid_redirect_uri")
		refused(t, register(r.back, "x", slices.Repeat([]string{testbed.Callback}, 21)...), "invalid_redirect_uri")
		refused(t, register(r.back, strings.Repeat("x", 17<<10), testbed.Callback), "invalid_client_metadata")
		refused(t, testbed.Send(t, http.MethodPost, r.back.URL+"/oauth/register", "["), "invalid_client_metadata")
		twice := `{"redirect_uris":["https://app.example/a"],"redirect_uris":["https://app.example/b"]}`
		refused(t, testbed.Send(t, http.MethodPost, r.back.URL+"/oauth/register", twice), "invalid_client_metadata")
		equal(t, r.Count(`SELECT COUNT(*) FROM oauth_grants`), 0)
	})
}

func TestARedirectMustBeTheClientsOwn(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		f := r.flow()
		clientID := register(r.back, "x", "http://localhost/a", "http://[::1]:1/a", "https://app.example/a?b=c", "editor://mcp/a", "com.example.app:/a").OK().Str("client_id")
		f.Query.Set("client_id", clientID)
		for _, uri := range []string{"http://localhost/a", "http://localhost:50000/a", "http://[::1]:50000/a", "https://app.example/a?b=c", "editor://mcp/a", "com.example.app:/a"} {
			f.Query.Set("redirect_uri", uri)
			shows(t, f.Get(f.Path()), http.StatusOK, uri)
			if a := f.Allow(r.Endpoint.ID); !strings.HasPrefix(a.Header.Get("Location"), uri) || a.Sent().Get("code") == "" {
				t.Errorf("%s leads to %s", uri, a.Header.Get("Location"))
			}
		}
		goesNowhere := func() {
			t.Helper()
			for _, a := range []testbed.Answer{f.Get(f.Path()), f.Allow(r.Endpoint.ID), f.Submit(f.Path(), nil)} {
				shows(t, a, http.StatusBadRequest)
			}
		}
		for _, uri := range []string{
			"", "http://localhost/b", "http://localhost/a/", "http://localhost/a?x", "http://127.0.0.1/a", "https://localhost/a",
			"https://app.example/a", "https://app.example:8443/a?b=c", "https://app.example/a?b=c&d", "https://app.example.org/a?b=c",
		} {
			f.Query.Set("redirect_uri", uri)
			goesNowhere()
		}
		f.Query.Set("redirect_uri", "http://localhost/a")
		for _, id := range []string{"", "client_", clientID[:len(clientID)-4], "http://example.com/client.json"} {
			f.Query.Set("client_id", id)
			goesNowhere()
		}
	})
}

// names resolves without DNS.
type names map[string]string

func (n names) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	addr, err := netip.ParseAddr(n[host])
	return []netip.Addr{addr}, err
}

func TestAClientWithAMetadataDocument(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		var fetches, strayDials atomic.Int32
		publisher := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fetches.Add(1)
			document := J{"client_id": "https://example.com" + r.URL.Path, "client_name": "Published", "redirect_uris": []string{"http://lan.example/", "http://localhost/callback"}}
			switch r.URL.Path {
			case "/moved":
				http.Redirect(w, r, "/client.json", http.StatusFound)
			case "/impostor":
				document["client_id"] = "https://example.com/client.json"
			case "/huge":
				document["padding"] = strings.Repeat("x", 1<<20)
			case "/secret":
				document["token_endpoint_auth_method"] = "client_secret_basic"
			case "/key":
				document["token_endpoint_auth_method"], document["token_endpoint_auth_methods_supported"] = "private_key_jwt", []string{"private_key_jwt"}
			case "/either":
				document["token_endpoint_auth_method"], document["token_endpoint_auth_methods_supported"] = "private_key_jwt", []string{"none", "private_key_jwt"}
			}
			_, _ = w.Write(testbed.Bytes(document, true))
		}))
		t.Cleanup(publisher.Close)
		roots := x509.NewCertPool()
		roots.AddCert(publisher.Certificate())
		bed.Network = egress.Config{
			RootCAs: roots, Resolver: names{"example.com": "127.0.0.1", "private.example": "10.0.0.1", "mapped.example": "::ffff:192.168.0.1"},
			Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
				if addr != "127.0.0.1:443" {
					strayDials.Add(1)
					return nil, errors.New("nothing is sent")
				}
				return new(net.Dialer).DialContext(ctx, network, publisher.Listener.Addr().String())
			},
		}
		e := bed.Start().Owner().Vend()
		f := e.Owner.AsGuest().Flow("/mcp/" + e.Slug)
		f.Query.Set("client_id", "https://example.com/client.json")

		testbed.Send(t, http.MethodGet, f.Server+f.Path(), nil).AsksToSignIn()
		equal(t, fetches.Load(), 0)
		shows(t, f.Get(f.Path()), http.StatusOK, "Published", "<code>example.com</code>", "localhost:49152")
		e.Token = f.Finish(e.ID).Access
		e.Connect().Call("list_todos", nil).OK()
		equal(t, fetches.Load(), 2)

		f.Query.Set("client_id", "https://example.com/either")
		e.Token = f.Finish(e.ID).Access
		e.Connect().Call("list_todos", nil).OK()

		for clientID, why := range map[string]string{
			"https://private.example/c": "blocked_address", "https://mapped.example/c": "blocked_address", "https://unknown.example/c": "dns",
			"https://example.com/moved": "redirects", "https://example.com/impostor": "another client_id", "https://example.com/huge": "16 KiB",
			"https://example.com/secret": "other than none", "https://example.com/": "with a path", "https://example.com/a/../c": "dot segment",
			"https://a@example.com/c": "no user", "https://example.com/key": "other than none",
		} {
			bed.Advance(time.Second)
			f.Query.Set("client_id", clientID)
			shows(t, f.Get(f.Path()), http.StatusBadRequest, why)
		}
		equal(t, strayDials.Load(), 0)

		f.Query.Set("client_id", "https://example.com/client.json")
		f.Query.Set("redirect_uri", "http://localhost/other")
		shows(t, f.Get(f.Path()), http.StatusBadRequest, "forged")
		for range 10 {
			f.Get(f.Path())
		}
		shows(t, f.Get(f.Path()), http.StatusTooManyRequests)
	})
}
