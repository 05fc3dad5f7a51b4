package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

const healthTimeout = 3 * time.Second

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	switch err := s.watchDatabase(r.Context()); {
	case s.lost.Load():
		refuseAsLost(w)
	case err != nil:
		fault.New(fault.Unavailable, "the database does not answer").Write(w)
	default:
		_, _ = io.WriteString(w, "ok\n")
	}
}

// watchDatabase keeps the server running when its database is lost, since a
// restart could begin a new installation, and would close the files that were deleted.
func (s *Server) watchDatabase(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	err := instance.Intact(ctx, s.db, s.box)
	if err == nil {
		s.lost.Store(false)
	} else if errors.Is(err, db.ErrLost) {
		s.lost.Store(true)
		return fmt.Errorf("%w. %s", err, instance.WayBack(s.config))
	}
	return err
}

func refuseAsLost(w http.ResponseWriter) {
	e := fault.New(fault.Unavailable, "%v; its log tells the operator the way back", db.ErrLost)
	e.Field, e.RetryAfter = db.LostField, time.Minute
	e.Write(w)
}
