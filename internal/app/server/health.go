package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/room"
)

const healthTimeout = 3 * time.Second

// part is one thing that the server needs to do its job. Load balancers act on
// /healthz, so nothing that one owner can break is a part.
type part struct {
	name string
	// check returns what is wrong, or "". Anybody may read that, so it holds no
	// path, no text of an error and nothing of an owner's. It must be cheap.
	check func(context.Context) string
}

// healthParts are checked in this order, and the first that fails is the answer's field.
func (s *Server) healthParts() []part {
	return []part{
		{"connection", s.checkConnection},
		{db.LostField, s.checkPresence},
		{db.DamagedField, s.checkIntegrity},
		{"disk", s.checkDisk},
		{"loops", s.checkLoops},
	}
}

// finding is what a part's check returned.
type finding struct{ part, problem string }

// checkup checks every part. Callers that overlap share one, so a flood of them costs the database little.
func (s *Server) checkup(ctx context.Context) (found []finding, err error) {
	err = s.checkups.Do(ctx, struct{}{}, &found, func(ctx context.Context, callers []*[]finding) error {
		var all []finding
		for _, p := range s.healthParts() {
			all = append(all, finding{p.name, p.check(ctx)})
		}
		for _, caller := range callers {
			*caller = all
		}
		return nil
	})
	return found, err
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	found, err := s.checkup(r.Context())
	if err != nil {
		fault.Public(s.opts.Log, "health", err).Write(w)
		return
	}
	var first string
	var problems []string
	for _, f := range found {
		if f.problem != "" {
			first, problems = cmp.Or(first, f.part), append(problems, f.problem)
		}
	}
	if first == "" {
		_, _ = io.WriteString(w, "ok\n")
		return
	}
	(&fault.Error{Code: fault.Unavailable, Field: first, Message: strings.Join(problems, "; ")}).Write(w)
}

// checkConnection also brings up to date what checkPresence reports.
func (s *Server) checkConnection(ctx context.Context) string {
	if err := s.watchDatabase(ctx); err != nil && !s.lost.Load() && !errors.Is(err, db.ErrDamaged) {
		return "the database does not answer"
	}
	return ""
}

func (s *Server) checkPresence(context.Context) string {
	if s.lost.Load() {
		return lostProblem
	}
	return ""
}

func (s *Server) checkDisk(context.Context) string {
	if s.parts.Room.DiskIsLow() {
		return room.DiskProblem
	}
	return ""
}

func (s *Server) checkLoops(context.Context) string {
	var names []string
	for _, l := range s.loops {
		if l.unwell() {
			names = append(names, l.name)
		}
	}
	if names == nil {
		return ""
	}
	return "background work is stuck or keeps failing (" + strings.Join(names, ", ") + ")"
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

var lostProblem = db.ErrLost.Error() + "; its log tells the operator the way back"

func refuseAsLost(w http.ResponseWriter) {
	e := fault.New(fault.Unavailable, "%s", lostProblem)
	e.Field, e.RetryAfter = db.LostField, time.Minute
	e.Write(w)
}
