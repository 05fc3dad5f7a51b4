//go:build linux

package process_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestBriefsAndPathsOfTheLargestPayloadsStayUnderTheCap(t *testing.T) {
	body := push(maxBody)
	eachLoaded(t, func(t *testing.T, s loaded) {
		owner := s.endpoint.Owner
		url := owner.Do("POST /endpoints/"+s.endpoint.Slug+"/webhooks", J{"source_type": "generic"}).OK().Str("ingest_url")
		todo := "GET /todos/" + testbed.Send(t, http.MethodPost, url, body).OK().Str("todos.0.id")
		s.flood(12, "read", func(i int) string {
			route, field := todo, "brief.ref"
			if i%2 == 0 {
				route, field = todo+"/payload?path=ref", "data"
			}
			// On a busy machine a brief's wait for memory can end first.
			if got := owner.Do(route, nil); got.Str(field) == "" && !got.Get("payload_truncated").Bool() {
				return got.Code + got.Message + got.Raw
			}
			return "read"
		})
		if owner.Do(todo, nil).OK().Str("brief.ref") == "" {
			t.Error("the brief lacks the payload's last member")
		}
	})
}
