// Package doctor checks an installation from the outside, and says what to do
// about each fault. It stores nothing, wakes no agent and alerts no sink.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/switchboard/switchboard/internal/app/config"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Status is how a check went.
type Status string

// A Fault loses work, or keeps it or news of it from arriving. A Warning may be meant.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Fault   Status = "fault"
	Skipped Status = "skipped"
)

// Finding is one result. It holds no secret, and of an owner's URL only the host.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	// Subject tells one hook or sink from another.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail"`
	Advice  string `json:"advice,omitempty"`
}

// Report is all the findings, in a fixed order.
type Report struct {
	Faults   int       `json:"faults"`
	Warnings int       `json:"warnings"`
	Findings []Finding `json:"findings"`
}

// Input is the settings as they were given.
type Input struct {
	// Config and Invalid are what config.Load returned.
	Config  config.Config
	Invalid error
	// Variables is the names in the environment.
	Variables []string
	// Timeout bounds each call. A large body and the check of integrity get multiples of it.
	Timeout time.Duration
}

// exam is one run. What could not be opened is nil.
type exam struct {
	Input
	db     *db.Reader
	box    *secret.Box
	egress *egress.Client
}

// Run makes every check that it can.
func Run(ctx context.Context, in Input) Report {
	e := &exam{Input: in}
	found := slices.Concat(e.settings(), e.tempFolder())
	if in.Invalid != nil {
		// With a default in place of a bad value, they would examine another installation.
		return report(found, section{name: "the rest"}.skipped("the settings must be right first"))
	}
	found = slices.Concat(found, e.certificate(), e.dataFolder(ctx), e.openDatabase(ctx))
	if e.db != nil {
		defer e.db.Close()
	}
	found = slices.Concat(found, e.integrity(ctx), e.clock(ctx), e.unlock(ctx))

	e.egress = egress.New(egress.Config{AllowCIDRs: in.Config.AllowCIDRs, AllowHTTP: in.Config.AllowHTTP, Self: listenAddr(in.Config)})
	defer e.egress.Close()
	checks := []func(context.Context) []Finding{e.server, e.hooks, e.sinks, e.forges}
	return report(found, sideBySide(checks, func(check func(context.Context) []Finding) []Finding { return check(ctx) }))
}

func report(parts ...[]Finding) Report {
	r := Report{Findings: slices.Concat(parts...)}
	for _, f := range r.Findings {
		switch f.Status {
		case Fault:
			r.Faults++
		case Warning:
			r.Warnings++
		}
	}
	return r
}

// atOnce keeps the sockets of a large installation within a usual limit on open files.
const atOnce = 64

func sideBySide[T any](items []T, check func(T) []Finding) []Finding {
	found := make([][]Finding, len(items))
	var running errgroup.Group
	running.SetLimit(atOnce)
	for i, item := range items {
		running.Go(func() error {
			found[i] = check(item)
			return nil
		})
	}
	_ = running.Wait() // none fails
	return slices.Concat(found...)
}

// section words the findings of one check.
type section struct{ name, subject string }

func (s section) finding(status Status, advice, format string, args ...any) []Finding {
	return []Finding{{s.name, status, s.subject, fmt.Sprintf(format, args...), advice}}
}

func (s section) ok(format string, args ...any) []Finding { return s.finding(OK, "", format, args...) }

func (s section) skipped(why string) []Finding { return s.finding(Skipped, "", "%s", why) }

func (s section) warning(detail, advice string) []Finding {
	return s.finding(Warning, advice, "%s", detail)
}

func (s section) fault(detail, advice string) []Finding {
	return s.finding(Fault, advice, "%s", detail)
}
