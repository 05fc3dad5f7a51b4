package doctor

import (
	"context"
	"errors"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/forge"
)

// forges says nothing where no webhook uses a connection.
func (e *exam) forges(ctx context.Context) []Finding {
	if e.box == nil {
		return nil
	}
	reading, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	all, err := forge.Examine(reading, e.db, e.box)
	if err != nil {
		return section{name: "forge"}.fault(err.Error(), databaseAdvice)
	}
	return sideBySide(all, func(h forge.Examined) []Finding {
		s := section{"forge", h.WebhookID + " at " + h.Repo}
		ctx, cancel := context.WithTimeout(ctx, e.Timeout)
		defer cancel()
		difference, err := h.Compare(ctx, e.egress, e.Config.BaseURL)
		if refusal, ok := errors.AsType[*fault.Error](err); ok {
			return s.fault(refusal.Message, "Its owner can check the token with: switchboard connection test")
		}
		switch {
		case err != nil:
			return s.fault(err.Error(), databaseAdvice)
		case difference != "":
			return s.fault(difference, "Its owner sets the hook up afresh with: switchboard webhook rotate "+h.WebhookID)
		}
		return s.ok("its hook is active, with the right URL and events")
	})
}
