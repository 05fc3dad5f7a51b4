package web

import (
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

func (b *Board) routes() {
	b.open("GET /assets/{name}", serveAsset)
	b.private("POST /do/{operation}", doOperation)

	b.signInRoutes()
	b.accountRoutes()
	b.consentRoutes()
	b.workRoutes()
	b.setupRoutes()

	b.open("/", func(v *visit) error {
		if strings.Contains(v.Header.Get("Accept"), "text/html") {
			return fault.New(fault.NotFound, "there is no such page")
		}
		// A sender or a client with a wrong URL gets an answer that it can read.
		fault.New(fault.NotFound, "nothing is served here; this is Switchboard, and %s/api/v1/openapi.json describes its API", b.BaseURL).Write(v.w)
		return nil
	})
}
