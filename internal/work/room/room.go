// Package room keeps one owner from filling the disk, and deliveries from taking
// the last of it. It refuses only new work, so what is stored can always be finished and pruned.
//
// A person and the teams that count against them share one account. Each replica
// adds up in memory what it stores and prunes, and settles that with the database
// once a second, so a delivery's commit has no part in it.
package room

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/queue"
)

const (
	// DefaultLimit holds, with no setting, once two accounts have live endpoints.
	DefaultLimit = 20 * disk.GiB
	// NoLimit is a setting that leaves only the disk's bound.
	NoLimit disk.Bytes = -1
)

// Config is what a Room is made of.
type Config struct {
	DB      *db.DB
	Clock   clockwork.Clock
	Log     *slog.Logger
	Metrics prometheus.Registerer
	Queue   *queue.Queue
	History *event.History
	Outbox  *outbox.Outbox
	// Limit is the operator's setting for each account, or 0 if there is none.
	Limit disk.Bytes
}

// Room is one replica's view of what is stored.
type Room struct {
	Config
	disk reserve

	mu    sync.Mutex
	limit disk.Bytes // 0 while none holds
	// accounts is by owner, so several keys may lead to one.
	accounts  map[string]*account
	unsettled map[string]change

	// settling guards readAllAt too.
	settling  sync.Mutex
	readAllAt time.Time
	recount   recount
}

// change is what an owner has stored, and has had pruned.
type change struct{ added, freed int64 }

// New returns a Room. Call Open before anything is stored.
func New(c Config) *Room {
	r := &Room{Config: c, accounts: map[string]*account{}, unsettled: map[string]change{}}
	c.Metrics.MustRegister(gauges{r})
	return r
}

// Open reads the accounts and looks at the disk. It converts an older SQLite file if that is quick.
func (r *Room) Open(ctx context.Context) error {
	file, err := r.DB.File(ctx)
	if err != nil {
		return err
	}
	if file != nil {
		if err := r.disk.open(ctx, file, r.Log); err != nil {
			return err
		}
	}
	_, err = r.read(ctx, nil)
	return err
}

// The messages name no size, since senders read them.
var (
	errOwnerFull = refusal("this owner's storage is full, so no new work is taken until they make room: see 'switchboard status' and 'switchboard prune'")
	errDiskFull  = refusal(DiskProblem)
)

func refusal(message string) error {
	return &fault.Error{Code: fault.Unavailable, Message: message, RetryAfter: time.Minute}
}

// Check refuses new work if the owner or the disk has no room.
func (r *Room) Check(ownerID string) error {
	switch {
	case r.DiskIsLow():
		return errDiskFull
	case r.isAt(ownerID, 100):
		return errOwnerFull
	}
	return nil
}

// Admit is Check for work whose size is known. It sets disk aside, until done is called after the commit.
func (r *Room) Admit(ownerID string, bytes int) (done func(), err error) {
	if err := r.Check(ownerID); err != nil {
		return nil, err
	}
	return r.disk.take(disk.Bytes(bytes))
}

// KeepsLogs lets logs go a tenth past the limit, so that the work which is left there still has them.
func (r *Room) KeepsLogs(ownerID string) bool { return !r.DiskIsLow() && !r.isAt(ownerID, 110) }

// PersonOf returns who an owner counts against. A new team is its own until it stores something, or for a minute.
func (r *Room) PersonOf(ownerID string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a := r.accounts[ownerID]; a != nil {
		return a.personID
	}
	return ownerID
}

func (r *Room) isAt(ownerID string, percent disk.Bytes) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	a := r.accounts[ownerID]
	return a != nil && reaches(a.used, r.limit, percent)
}

func reaches(used, limit, percent disk.Bytes) bool { return limit > 0 && used*100 >= limit*percent }

// Stored counts bytes that have been committed for an owner or, below zero, removed.
func (r *Room) Stored(ownerID string, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.unsettled[ownerID]
	r.unsettled[ownerID] = change{c.added + int64(max(bytes, 0)), c.freed - int64(min(bytes, 0))}
	if r.accounts[ownerID] == nil { // whose account a new owner is on shows when this is settled
		r.accounts[ownerID] = &account{}
	}
	r.accounts[ownerID].used += disk.Bytes(bytes)
}
