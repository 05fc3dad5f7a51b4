package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/replica"
	"github.com/switchboard/switchboard/internal/report/digest"
	"github.com/switchboard/switchboard/internal/work/alerter"
	"github.com/switchboard/switchboard/internal/work/doorbell"
	"github.com/switchboard/switchboard/internal/work/forge"
	"github.com/switchboard/switchboard/internal/work/hook"
	"github.com/switchboard/switchboard/internal/work/silence"
	"github.com/switchboard/switchboard/internal/work/timer"
)

// startLoops has the list of all background work. Every replica runs every loop; none is a leader.
func (s *Server) startLoops(ctx context.Context, metrics prometheus.Registerer) {
	q := s.parts.Queue
	s.loops = []*loop{
		{name: "mark uptime", every: replica.MarkEvery, runOnce: s.uptime.Mark},
		{name: "reap leases", every: 500 * time.Millisecond, runOnce: q.Reap},
		{name: "sweep revoked endpoints", every: time.Second, runOnce: q.SweepRevoked},
		{name: "follow shifts and caps", every: 500 * time.Millisecond, runOnce: s.parts.Endpoints.UpdateAvailability},
		{name: "follow budgets", every: time.Second, runOnce: q.FollowBudgets},
		{name: "run schedules", every: timer.SweepEvery, runOnce: s.parts.Schedules.Sweep},
		{name: "poll for doorbells", every: time.Second, runOnce: s.parts.Doorbells.Poll},
		{name: "settle doorbells", every: doorbell.SettleEvery, runOnce: s.parts.Doorbells.Settle},
		{name: "poll for waiting claims", every: time.Second, runOnce: q.Poll},
		{name: "judge deliveries", every: time.Second, runOnce: s.parts.Intake.Judge, waits: true},
		{name: "store refusals", every: time.Second, runOnce: s.parts.Webhooks.StoreRefusals},
		{name: "store listeners", every: time.Second, runOnce: s.listeners.Store},
		{name: "prune", every: min(max(s.config.Retention/10, time.Second), 10*time.Minute), runOnce: s.prune},
		{name: "settle storage", every: time.Second, runOnce: s.parts.Room.Settle},
		{name: "recount storage", every: time.Second, runOnce: s.parts.Room.Recount, aside: true},
		{name: "shrink the file", every: time.Second, runOnce: s.parts.Room.Shrink, aside: true},
		{name: "watch the disk", every: time.Second, runOnce: s.parts.Room.WatchDisk},
		{name: "sweep hooks", every: hook.SweepEvery, runOnce: s.dispatcher.Sweep},
		{name: "remind hooks", every: hook.RemindEvery, runOnce: s.dispatcher.Remind},
		{name: "end subscriptions", every: hook.ReviewEvery, runOnce: s.parts.Hooks.ReviewSubscriptions},
		{name: "check for stalls", every: alerter.StallCheckEvery, runOnce: s.parts.Alerter.CheckStalls},
		{name: "count arrivals", every: time.Second, runOnce: patiently(s.parts.Overviews.CountArrivals), aside: true},
		{name: "count weeks", every: time.Second, runOnce: patiently(s.parts.Overviews.CountWeeks), aside: true},
		{name: "count finished todos", every: time.Second, runOnce: patiently(q.CountHistory), aside: true},
		{name: "keep hooks at forges in step", every: forge.SweepEvery, runOnce: s.parts.ForgeHooks.SweepHooks, aside: true},
		{name: "recover deliveries", every: forge.SweepEvery, runOnce: s.parts.ForgeHooks.SweepDeliveries, aside: true},
		{name: "check for downtime", every: silence.DowntimeCheckEvery, runOnce: s.silence.CheckDowntime},
		{name: "check for silent webhooks", every: silence.WebhookCheckEvery, runOnce: s.silence.CheckWebhooks},
		{name: "check for failing sinks", every: outbox.FailingCheckEvery, runOnce: s.parts.Outbox.CheckFailing},
		{name: "send digests", every: digest.SweepEvery, runOnce: s.parts.Digests.Sweep},
		{name: "sweep the outbox", every: outbox.SweepEvery, runOnce: s.sender.Sweep},
	}
	if s.config.DatabaseURL != "" {
		s.loops = append(s.loops, &loop{name: "watch the key", every: time.Second, runOnce: s.watchKey}, &loop{name: "follow the database's clock", every: time.Second, runOnce: s.followClock})
	}
	ctx, s.stopLoops = context.WithCancel(ctx)
	s.running.Go(func() { q.Listen(ctx) })
	// A Stepped server's tests hide tables to make one query fail, so it does not watch.
	if !s.opts.Stepped {
		s.loops = append(s.loops, &loop{name: "watch the database", every: time.Second, runOnce: s.watchDatabase},
			&loop{name: "look for damage", every: time.Second, runOnce: s.watchIntegrity(), aside: true})
	}
	r := newRunner(s.opts.Log, s.opts.Clock, metrics)
	for _, l := range s.loops {
		r.add(l)
		if !s.opts.Stepped {
			s.running.Go(func() { r.run(ctx, l) })
		}
	}
}

// patiently is for counts that a loop makes because they are too slow for a request.
func patiently(count func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error { return count(db.WithPatience(ctx, 2*time.Minute)) }
}

// Step runs, once each, the loops of a Stepped server that are due by its clock.
// The server counts as having served for all the time since the last Step.
func (s *Server) Step(ctx context.Context) error {
	s.uptime.Bridge()
	return s.Thaw(ctx)
}

// Thaw is Step for a server that has stood still since the last, as in a stopped process.
func (s *Server) Thaw(ctx context.Context) error {
	var errs []error
	now := s.opts.Clock.Now()
	for _, l := range s.loops {
		if now.Before(l.due) {
			continue
		}
		l.due = now.Add(l.every)
		if err := l.runOnce(ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", l.name, err))
		}
	}
	return errors.Join(errs...)
}

// watchKey stops a replica that a rotation took for dead, since it could open
// no secret. On SQLite the data folder's lock rules that out.
func (s *Server) watchKey(ctx context.Context) error {
	err := instance.CheckKey(ctx, s.db, s.box)
	if errors.Is(err, instance.ErrRotated) && len(s.failed) == 0 {
		s.failed <- err
	}
	return err
}

// prune goes from todos to events to endpoints, since each keeps the next alive.
func (s *Server) prune(ctx context.Context) error {
	cutoff := s.opts.Clock.Now().Add(-s.config.Retention)
	p := s.parts
	return errors.Join(p.Queue.Prune(ctx, cutoff), p.Queue.PruneNewest(ctx, cutoff), p.History.Prune(ctx, cutoff), p.Endpoints.Prune(ctx, cutoff),
		p.Webhooks.Prune(ctx, cutoff), p.Doorbells.Prune(ctx, cutoff), p.Digests.Prune(ctx, cutoff), p.Sessions.Prune(ctx),
		p.Outbox.Prune(ctx, cutoff), p.Hooks.Prune(ctx, cutoff), p.OAuth.Prune(ctx), p.Queue.PruneCosts(ctx),
		p.History.PruneStaged(ctx, cutoff), s.listeners.Prune(ctx))
}
