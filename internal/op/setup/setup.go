// Package setup makes an owner's set-up match one file, and writes such a file.
//
// It has no rule about any field. It calls the catalog's operations on a copy of the
// owner's set-up: what they refuse is the file's mistakes, and what they change is the
// plan. Only if they refuse nothing does it call them on the server.
package setup

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/limit"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// rehearsalLimit bounds a turn, in which each URL may wait for its name to resolve.
const rehearsalLimit = time.Minute

// Config is what Setups is made of.
type Config struct {
	DB      *db.DB
	Log     *slog.Logger
	Metrics prometheus.Registerer
	Queue   *queue.Queue
	// Stage returns a copy of an owner's set-up, on which operations change nothing
	// else. It reads from a forge only if asked to, since that sends it a token.
	Stage func(ctx context.Context, ownerID string, askForges bool) (_ Site, done func(), _ error)
}

// Setups applies and exports the set-ups of one instance.
type Setups struct {
	Config
	// Site is set once the catalog has been made, which takes these Setups.
	Site Site
	// applying gives each owner one run at a time, and staging bounds the copies in memory.
	applying, staging limit.Turns
	outcomes          *prometheus.CounterVec
}

// New returns the set-ups stored in c.DB.
func New(c Config) *Setups {
	s := &Setups{Config: c, staging: limit.Turns{Total: 2}, outcomes: promauto.With(c.Metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "switchboard_applies_total", Help: "Set-up files that were applied, by how they went.",
	}, []string{"outcome"})}
	for _, outcome := range Outcome("").Values() {
		s.outcomes.WithLabelValues(outcome)
	}
	return s
}

// Input is a file to apply.
type Input struct {
	File    json.RawMessage `json:"file" doc:"The file's text as a string, or its content as an object."`
	Secrets []Secret        `json:"secrets,omitempty" maxItems:"5000" doc:"What each of its references stands for."`
	DryRun  bool            `json:"dry_run,omitempty" doc:"Check the file and show the plan, but change nothing."`
	Prune   bool            `json:"prune,omitempty" doc:"Remove what the file does not name. It is refused for an endpoint with open work."`
	Receipt string          `json:"receipt,omitempty" maxLength:"100" doc:"Random text. Until you confirm it, the secrets that this run mints count as lost, and the next run replaces them."`
}

// Outcome is how a run went.
type Outcome string

// The outcomes.
const (
	Applied Outcome = "applied"
	Planned Outcome = "planned"
	Refused Outcome = "refused"
	Stopped Outcome = "stopped"
)

// Values lists them for the schema.
func (Outcome) Values() []string {
	return []string{string(Applied), string(Planned), string(Refused), string(Stopped)}
}

// Result is what a run did, or would do.
type Result struct {
	Outcome  Outcome   `json:"outcome" doc:"planned and refused changed nothing. stopped made only the changes listed, and can be run again."`
	Changes  []Change  `json:"changes"`
	Kept     []Named   `json:"kept,omitempty" doc:"What the file does not name."`
	Mistakes []Mistake `json:"mistakes,omitempty"`
	Shown    []Shown   `json:"shown,omitempty" doc:"The URLs and secrets of new things. Secrets are shown only now."`
}

// Apply makes the caller's set-up match a file.
func (s *Setups) Apply(ctx context.Context, who access.Caller, in Input) (Result, error) {
	leave, err := s.applying.Take(ctx, who.OwnerID(), 1)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	var text string
	if json.Unmarshal(in.File, &text) != nil {
		text = string(in.File)
	}
	r := &run{Setups: s, who: who, file: readFile(text), prune: in.Prune, defaults: defaultsOf(s.Site)}
	r.file.fill(in.Secrets)
	// With a part of the file unread, what it leaves out means nothing.
	r.prune = r.prune && len(r.file.Mistakes) == 0

	result, err := r.rehearse(ctx, false)
	if err == nil && len(r.file.Mistakes) == 0 && !in.DryRun {
		err = r.askForges(ctx)
	}
	switch {
	case err != nil:
		return Result{}, err
	case len(r.file.Mistakes) > 0:
		result = Result{Outcome: Refused, Changes: []Change{}}
	case !in.DryRun:
		if err := who.Recheck(ctx); err != nil {
			return Result{}, err
		}
		r.perform(ctx, &result, in.Receipt)
	}
	result.Mistakes = r.file.Mistakes
	slices.SortStableFunc(result.Mistakes, func(a, b Mistake) int { return cmp.Compare(a.Line, b.Line) })
	s.outcomes.WithLabelValues(string(result.Outcome)).Inc()
	return result, nil
}

// askForges rehearses again, to see that each new webhook's forge takes its token. That
// sends the token, so it is only for a file that has a plan. A refusal prints no plan,
// and so it says itself where each token went.
func (r *run) askForges(ctx context.Context) error {
	linked := slices.DeleteFunc(r.file.of(webhooks), func(t *thing) bool { return t.forge() == "" || r.have.like(t) != nil })
	if len(linked) == 0 {
		return nil
	}
	known := r.have
	if _, err := r.rehearse(ctx, true); err != nil || len(r.file.Mistakes) == 0 {
		r.have = known // the plan was made from this
		return err
	}
	for _, t := range linked {
		r.file.Note("", "to check the file, the token of the connection %s was sent to %s", t.forge(), cmp.Or(r.file.hostOf(t), known.hostOf(t)))
	}
	return nil
}

// rehearse returns the plan, and leaves r.have as the server has it.
func (r *run) rehearse(ctx context.Context, askForges bool) (Result, error) {
	leave, err := r.staging.Take(ctx, r.who.OwnerID(), 1)
	if err != nil {
		return Result{}, err
	}
	defer leave()
	ctx, cancel := context.WithTimeout(ctx, rehearsalLimit)
	defer cancel()
	stage, done, err := r.Stage(ctx, r.who.OwnerID(), askForges)
	if err != nil {
		return Result{}, err
	}
	defer done()
	before, err := stage.read(ctx, r.who)
	if err != nil {
		return Result{}, err
	}
	if r.unseen, err = r.Setups.unseen(ctx, r.who, before); err != nil {
		return Result{}, err
	}
	r.site, r.have = stage, before.clone()
	r.converge(ctx)
	after, err := stage.read(ctx, r.who)
	if r.prune && len(r.file.Mistakes) == 0 && err == nil {
		// Nothing stops the removal of a webhook's target, or of what a subscription
		// names. If the file needs it, a second run is refused.
		r.have = after.clone()
		r.converge(ctx)
	}
	r.have, r.shown, r.unmade = before, nil, nil
	result := Result{Outcome: Planned, Changes: r.plan(before, after)}
	for _, t := range after.list {
		if r.file.like(t) == nil && (t.on == nil || r.file.like(t.on) != nil) {
			result.Kept = append(result.Kept, named(t))
		}
	}
	return result, cmp.Or(r.err, err)
}

// perform carries out a plan. It can only stop for what a rehearsal can't know: an
// outage, a forge that will not make a hook, or somebody's change in the meantime.
func (r *run) perform(ctx context.Context, result *Result, receipt string) {
	before := r.have
	r.site, r.have, r.receipt, r.planned = r.Site, before.clone(), receipt, map[string]bool{}
	for _, c := range result.Changes {
		r.planned[c.key] = true
	}
	r.converge(ctx)
	result.Outcome, result.Shown = Applied, r.shown
	if r.err == nil {
		return
	}
	result.Outcome, result.Changes = Stopped, []Change{}
	cause := fault.Public(r.Log, "apply", r.err)
	if len(r.file.Mistakes) == 0 {
		r.file.Mistakes = []Mistake{{Message: cause.Message}}
	}
	if after, err := r.Site.read(ctx, r.who); err == nil {
		r.unseen = nil
		result.Changes = r.plan(before, after)
		if cause.Status() < 500 {
			r.forget(ctx, r.unmade...)
		}
	}
}

// checkIdle keeps a revocation from making dead letters.
func (s *Setups) checkIdle(ctx context.Context, who access.Caller, slug string) error {
	e, err := s.Site.Endpoints.Get(ctx, who, endpoint.Ref{Endpoint: slug})
	if err != nil {
		return err
	}
	open, err := s.Queue.HasOpenWork(ctx, e.ID)
	if open {
		return fault.New(fault.Conflict, "it has open todos; finish or cancel them first, or revoke it with 'switchboard endpoint revoke'")
	}
	return err
}
