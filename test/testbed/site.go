package testbed

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Site is one server on SQLite, or two replicas on PostgreSQL, with one owner.
// The owner talks to the first server, and the agent to the last.
type Site struct {
	*Bed
	Owner    Owner
	Endpoint Endpoint
	Agent    Agent

	settings []Settings
	streams  []*Stream
}

// EachSite runs test on each kind of database.
func EachSite(t *testing.T, test func(*testing.T, *Site), settings ...Settings) {
	t.Helper()
	Each(t, func(t *testing.T, bed *Bed) {
		s := &Site{Bed: bed, settings: settings}
		s.start()
		s.Owner = s.Replica(0).Owner()
		test(t, s)
	})
}

func (s *Site) start() {
	s.StartAll(s.settings...)
	s.Listening()
}

// Restart stops every server, and starts as many again after the downtime.
func (s *Site) Restart(downtime time.Duration) {
	s.T.Helper()
	for _, server := range slices.Clone(s.servers) {
		server.Stop()
	}
	s.Advance(downtime)
	s.start()
	s.streams, s.Owner = nil, s.Owner.On(s.Replica(0))
	s.Use(s.Endpoint)
}

// Vend makes an endpoint with the queues inbox and reviews, and uses it.
func (s *Site) Vend(fields ...J) Endpoint {
	s.T.Helper()
	s.Use(s.Owner.Vend(With(J{"queues": []string{"inbox", "reviews"}}, fields...)))
	return s.Endpoint
}

// Use makes e the endpoint that the site's helpers act on.
func (s *Site) Use(e Endpoint) {
	s.T.Helper()
	s.Endpoint, s.Agent = e.On(s.Replica(0)), e.On(s.Replica(1)).Connect()
}

// Do is the owner's call of a route under the endpoint's own, such as "POST /clock_in".
func (s *Site) Do(route string, body any) Answer {
	method, path, _ := strings.Cut(route, " ")
	return s.Owner.Do(method+" /endpoints/"+s.Endpoint.Slug+path, body)
}

// Change has the owner change the endpoint.
func (s *Site) Change(fields J) Answer {
	s.T.Helper()
	return s.Do("PATCH", fields).OK()
}

// Fill adds n todos, through each replica in turn.
func (s *Site) Fill(n int, fields ...J) (ids []string) {
	s.T.Helper()
	for i := range n {
		ids = append(ids, s.Endpoint.On(s.Replica(i)).Push(fields...))
	}
	return ids
}

// Settle waits until no hook call, message or doorbell is on its way. Only then
// is it safe to move the clock, or to say that one was not sent.
func (s *Site) Settle() {
	s.T.Helper()
	Eventually(s.T, "all that was sent has arrived", func() bool {
		if s.Total("notify_hook_notifications_held", "notification_senders_busy", "doorbell_looks_pending") > 0 {
			return false
		}
		heard := 0
		for _, stream := range s.streams {
			heard += len(stream.all())
		}
		return len(s.streams) == 0 || heard == s.Total("doorbell_rings_total")
	})
}

// Jump moves the clock by each step in turn, and waits for what each starts.
func (s *Site) Jump(steps ...time.Duration) {
	s.T.Helper()
	s.Settle()
	for _, d := range steps {
		s.Advance(d)
		s.Settle()
	}
}

// JumpTo is Jump to a time.
func (s *Site) JumpTo(at time.Time) {
	s.T.Helper()
	s.Jump(at.Sub(s.Clock.Now()))
}

// StepTogether is Advance with every replica running its background work at once.
func (b *Bed) StepTogether(d time.Duration) {
	b.Clock.Advance(d)
	Together(len(b.servers), func(i int) {
		if err := b.servers[i].Step(b.T.Context()); err != nil {
			b.T.Error(err)
		}
	})
}

// StartAll starts one server on SQLite, or two replicas on PostgreSQL.
func (b *Bed) StartAll(settings ...Settings) []*Server {
	b.T.Helper()
	servers := []*Server{b.Start(settings...)}
	if b.At.URL != "" {
		servers = append(servers, b.Start(settings...))
	}
	return servers
}

// Replica spreads callers over the running servers.
func (b *Bed) Replica(i int) *Server { return b.servers[i%len(b.servers)] }

// Listening waits for the replicas to hear each other. Until then only their
// polls would find each other's work.
func (b *Bed) Listening() {
	b.T.Helper()
	Eventually(b.T, "the replicas listen", func() bool {
		return b.At.URL == "" ||
			b.Count(`SELECT COUNT(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle' AND query LIKE 'LISTEN %'`) == len(b.servers)
	})
}

// Sum adds up one series, named without its prefix, over the running servers.
func (b *Bed) Sum(series string) (sum int) {
	b.T.Helper()
	for _, s := range b.servers {
		sum += int(s.Metric("switchboard_" + series))
	}
	return sum
}

// Together runs f on n goroutines that start at once, and waits for them.
func Together(n int, f func(i int)) {
	var all sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		all.Go(func() {
			<-start
			f(i)
		})
	}
	close(start)
	all.Wait()
}
