package server

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/switchboard/switchboard/internal/platform/replica"
)

// shareClock has every part of a replica go by PostgreSQL's clock. It must come before they are made.
func (s *Server) shareClock(ctx context.Context, metrics prometheus.Registerer) error {
	if s.config.DatabaseURL == "" {
		return nil
	}
	s.shared = replica.NewClock(s.opts.Clock)
	s.opts.Clock = s.shared
	promauto.With(metrics).NewGaugeFunc(prometheus.GaugeOpts{
		Name: "switchboard_clock_skew_seconds", Help: "How far this machine's clock is ahead of PostgreSQL's, which the server goes by.",
	}, func() float64 { return s.shared.Skew().Seconds() })
	for range 3 { // the first is slow, since it prepares its statement
		if err := s.followClock(ctx); err != nil {
			return err
		}
	}
	return nil
}

// followClock logs when the two clocks part, and when they agree again.
func (s *Server) followClock(ctx context.Context) error {
	err := s.shared.Follow(ctx, func(ctx context.Context) (time.Time, error) {
		if s.opts.DatabaseClock != nil {
			return s.opts.DatabaseClock.Now(), nil
		}
		return replica.PostgresTime(ctx, s.db)
	})
	skew := s.shared.Skew()
	switch {
	case !s.skewed && skew.Abs() > replica.NotableSkew:
		s.skewed = true
		s.opts.Log.Warn("this machine's clock differs from PostgreSQL's, which the server goes by; set the one that is wrong", "ahead_by", skew.Round(time.Second))
	case s.skewed && skew.Abs() < replica.NotableSkew/2:
		s.skewed = false
		s.opts.Log.Info("this machine's clock agrees with PostgreSQL's again")
	}
	return err
}
