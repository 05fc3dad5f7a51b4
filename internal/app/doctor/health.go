package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// integrityFactor is large because that check reads the whole database.
const integrityFactor = 60

func (e *exam) integrity(ctx context.Context) []Finding {
	s := section{name: "integrity"}
	if e.db == nil {
		return s.skipped("it needs the database")
	}
	limit := integrityFactor * e.Timeout
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	switch err := e.db.Sound(db.WithPatience(ctx, 2*limit)); {
	case err == nil:
		return s.ok("its tables, indexes and references are sound")
	case errors.Is(err, db.ErrDamaged):
		return s.fault(err.Error(), instance.WayBackFromDamage(e.Config))
	case ctx.Err() != nil:
		return s.warning(fmt.Sprintf("the database could not be read within %v", limit), "Try again with a longer --timeout.")
	default:
		return s.fault(err.Error(), databaseAdvice)
	}
}

// health shows what /healthz answered, if that was an answer of a Switchboard's.
func (e *exam) health(got response) []Finding {
	s, problem := section{name: "health"}, gjson.Parse(got.body)
	switch {
	case got.body == "ok\n" && got.StatusCode == http.StatusOK:
		return s.ok("/healthz answers 200")
	case problem.Get("code").Str != string(fault.Unavailable):
		return nil
	}
	advice := "The server's log has the cause. A load balancer sends it nothing meanwhile."
	if problem.Get("field").Str == db.DamagedField {
		advice = instance.WayBackFromDamage(e.Config)
	}
	return s.fault(fmt.Sprintf("/healthz answers %d: %s", got.StatusCode, problem.Get("detail").Str), advice)
}
