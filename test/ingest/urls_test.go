package ingest_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

// The client follows no redirect, so one would show as a failure.
func TestAURLIsServedAsItWasPasted(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		// Senders escape the white space that came along with a pasted URL.
		for _, suffix := range []string{"/", "//", "?source=ci", "/?source=ci", "%20", "%0A", "/%0D%0A"} {
			for source := range idHeaders {
				w := s.webhook(source)
				w.url += suffix
				created(t, w.send("{}"))
				s.agent.Call("delete_webhook", J{"webhook_id": w.id}).OK()
			}
			e := s.Endpoint
			e.Slug += suffix
			e.Connect().Call("claim_next", nil).Has(J{"empty": false})
		}
	})
}

func TestEveryURLKeepsTheSubPath(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		// The later prefixes are also the start of one of the server's own paths.
		for _, prefix := range []string{"/tools/x", "/in", "/mcp", "/api", "/a%20b"} {
			const origin = "https://switchboard.example"
			server := bed.Start(testbed.Settings{"BASE_URL": origin + prefix + "/"})
			owner := server.Owner()
			// Proxies differ on whether they strip the prefix.
			for _, owner.URL = range []string{server.LocalURL + prefix, server.LocalURL} {
				e := owner.Vend()
				owner.Do("POST /endpoints/"+e.Slug+"/token", nil).Has(J{"mcp_url": origin + prefix + "/mcp/" + e.Slug})
				e = owner.Vend()
				s := site{e, t, bed, server, e.Connect()}
				for source := range idHeaders {
					w := s.webhook(source)
					path, kept := strings.CutPrefix(w.url, origin+prefix+"/")
					if !kept || strings.HasPrefix(path, "/") {
						t.Fatalf("under %s the ingest URL is %s", prefix, w.url)
					}
					w.url = owner.URL + "/" + path
					s.todo(w.send("{}")).Has(J{"source": source})
				}
				testbed.Send(t, http.MethodGet, owner.URL+"/healthz", nil).OK()
			}
			server.Stop()
		}
	})
}
