package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/work/hook"
)

const databaseAdvice = "Check the database, and run the doctor again."

// hostOf leaves out the path as well as the query, since either may hold a token.
func hostOf(rawURL string) string {
	u, err := url.Parse(rawURL)
	if err != nil {
		return "an invalid URL"
	}
	return u.Scheme + "://" + u.Host
}

func (e *exam) hooks(ctx context.Context) []Finding {
	s := section{name: "hook"}
	if e.box == nil {
		return s.skipped("it needs the database and the key")
	}
	reading, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	all, err := hook.Examine(reading, e.db, e.box, time.Now())
	switch {
	case err != nil:
		return s.fault(err.Error(), databaseAdvice)
	case len(all) == 0:
		return s.ok("there are none")
	case e.Config.NotifyHookMax == 0:
		return s.warning(fmt.Sprintf("hooks are turned off, so none of the %d is called", len(all)), "Unset SWITCHBOARD_NOTIFY_HOOK_MAX to turn them on.")
	}
	return sideBySide(all, func(h hook.Examined) []Finding { return e.hook(ctx, h) })
}

var reachAdvice = map[string]string{
	egress.ClassDNS:        "Its name does not resolve. Check the name, and this machine's DNS.",
	egress.ClassConnection: "Start the receiver, and check its port and any firewall.",
	egress.ClassTimeout:    "Check that the receiver's machine is up, and that no firewall drops the connection.",
	egress.ClassTLS:        "Give the receiver a current certificate for its name that this machine trusts, or check that it speaks https.",
}

func (e *exam) hook(ctx context.Context, h hook.Examined) []Finding {
	s := section{"hook", fmt.Sprintf("%s of %s, to %s", h.ID, h.Slug, hostOf(h.URL))}
	switch {
	case h.ByOwner:
		return s.skipped(h.WhyDisabled)
	case h.Target == "":
		return s.fault("its URL does not open with this key", "Its owner must delete it and add it again.")
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	var found []Finding
	if failed, ok := errors.AsType[*egress.Error](e.egress.Reach(ctx, h.Target)); ok {
		advice := reachAdvice[failed.Class]
		if !failed.Retryable() {
			advice = "Its url: " + failed.Advice + "."
		}
		found = s.fault("it cannot be reached ("+failed.Class+")", advice)
	}
	switch {
	case !h.Enabled:
		return append(found, s.fault("it is disabled, because "+h.WhyDisabled, "Once the receiver works, its owner runs: switchboard hook enable "+h.ID)...)
	case found != nil:
		return found
	case h.LastError != nil:
		cause := *h.LastError
		if h.LastStatus != nil {
			cause = fmt.Sprint("status ", *h.LastStatus)
		}
		return s.warning("it takes connections, but its last call failed ("+cause+")", "See the receiver's log. After a 401 or 403, check that it has the hook's secret.")
	}
	return s.ok("takes connections")
}

func (e *exam) sinks(ctx context.Context) []Finding {
	s := section{name: "sink"}
	if e.box == nil {
		return s.skipped("it needs the database and the key")
	}
	reading, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	all, err := outbox.Examine(reading, e.db, e.box)
	switch {
	case err != nil:
		return s.fault(err.Error(), databaseAdvice)
	case len(all) == 0:
		return s.warning("there are none, so nobody is told when work dies", "Add one with 'switchboard sink add'.")
	}
	return sideBySide(all, func(k outbox.Examined) []Finding { return e.sink(ctx, k) })
}

func (e *exam) sink(ctx context.Context, k outbox.Examined) []Finding {
	s := section{"sink", k.Name + " of " + k.Owner}
	switch {
	case !k.Enabled:
		return s.skipped("its owner disabled it")
	case errors.Is(k.Unopened, secret.ErrLost):
		return s.skipped("its connection's secret is lost")
	case k.Unopened != nil:
		return s.fault(k.Unopened.Error(), "Its owner must give it a new connection.")
	}
	s.subject += ", to " + hostOf(k.Through.AccountKey)
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	switch result := k.Through.Service.Probe(ctx, e.egress, k.Through.Account); {
	case result.Outcome != sink.Sent:
		return s.fault("its check fails ("+result.Class+")", result.Advice)
	case k.LastError != "":
		return s.warning(k.Kind+" answers, but the last message failed ("+k.LastError+")", "Its owner can send a test: switchboard sink test "+k.Name)
	case k.Undeliverable > 0:
		return s.warning(fmt.Sprintf("%s answers, but %d of its messages have not got through", k.Kind, k.Undeliverable),
			"Its owner finds them with: switchboard notification list --state undeliverable")
	}
	return s.ok("%s answers", k.Kind)
}
