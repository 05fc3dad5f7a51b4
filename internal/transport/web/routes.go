package web

import (
	"strings"

	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

func (b *Board) routes() {
	b.open("GET /assets/{name}", serveAsset)
	b.private("POST /do/{operation}", doOperation)

	b.signInRoutes()
	b.accountRoutes()
	b.consentRoutes()
	b.open("GET "+owner.InvitationPath+"{token}", showInvitation)
	b.open("POST "+owner.InvitationPath+"{token}", acceptInvitation)

	b.page("/{$}", overviewPage)
	b.page("/todos", todosPage)
	b.page("/todos/{id}", todoPage)
	b.private("POST /todos/move", reviewMove)
	b.private("GET /todos/{id}/payload", downloadPayload("read_payload"))
	b.private("GET /todos/{id}/log/{run}", showLog)
	b.page("/subject", subjectPage)
	b.page("/events", eventsPage)
	b.page("/events/{id}", eventPage)
	b.private("GET /events/{id}/payload", downloadPayload("read_event_payload"))
	b.private("POST /events/review", reviewRelease)
	b.private("POST /events/release", releaseEvents)

	b.page("/endpoints", endpointsPage)
	b.private("GET /export", downloadSetup)
	b.page("/endpoints/{slug}", endpointPage)

	b.page("/webhooks/{id}", webhookPage)
	b.page("/webhooks/{id}/rules", rulesPage)
	b.private("POST /webhooks/{id}/rules", saveRules)
	b.private("POST /webhooks/{id}/rules/test", tryRules)

	b.page("/settings/notifications", sinksPage)
	b.private("POST /settings/notifications/sinks", addSink)
	b.page("/settings/notifications/digests", digestsPage)
	b.page("/settings/notifications/connections", connectionsPage)
	b.page("/settings/notifications/log", deliveryLogPage)

	b.open("/", func(v *visit) error {
		if strings.Contains(v.Header.Get("Accept"), "text/html") {
			return fault.New(fault.NotFound, "there is no such page")
		}
		// A sender or a client with a wrong URL gets an answer that it can read.
		fault.New(fault.NotFound, "nothing is served here; this is Switchboard, and %s/api/v1/openapi.json describes its API", b.BaseURL).Write(v.w)
		return nil
	})
}
