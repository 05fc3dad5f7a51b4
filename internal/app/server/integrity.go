package server

import (
	"context"
	"fmt"
	"time"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
)

const (
	checkPagesEvery = 24 * time.Hour
	// A file larger than this is first read after settleTime, since a start has a backlog to work off.
	smallFile  = 64 << 20
	settleTime = 10 * time.Minute
)

// watchIntegrity returns a loop's run, which fails while the database is known to be damaged.
func (s *Server) watchIntegrity() func(context.Context) error {
	due := time.Now()
	if instance.FileSize(s.config) > smallFile {
		due = due.Add(settleTime)
	}
	return func(ctx context.Context) error {
		if s.db.Damage() == nil && !time.Now().Before(due) {
			if tables := s.db.CheckPages(ctx); tables != nil && ctx.Err() == nil {
				s.opts.Log.Warn("the search for damage could not read these tables to their end; 'switchboard doctor' does", "tables", tables)
			}
			due = time.Now().Add(checkPagesEvery)
		}
		if err := s.db.Damage(); err != nil {
			return fmt.Errorf("%w. %s", err, instance.WayBackFromDamage(s.config))
		}
		return nil
	}
}

func (s *Server) checkIntegrity(context.Context) string {
	if s.db.Damage() != nil {
		return db.ErrDamaged.Error() + ": 'switchboard doctor' says where, and the way back is 'switchboard admin restore'"
	}
	return ""
}
