package room

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
)

// readAllEvery is for what no write on this replica shows: others' writes, and teams that change hands.
const readAllEvery = time.Minute

// account is a person together with the teams that count against them.
type account struct {
	personID, name string
	ownerIDs       []string
	used           disk.Bytes
	// warned is the percentage of the limit that the last alert was for, or 0.
	warned disk.Bytes
}

// Settle stores what this replica has counted, reads the accounts that are in use
// or full, and alerts their owners. Run it every second.
func (r *Room) Settle(ctx context.Context) error {
	r.settling.Lock()
	defer r.settling.Unlock()
	ownerIDs, err := r.flush(ctx)
	if err != nil {
		return err
	}
	ownerIDs = append(ownerIDs, r.full()...)
	if r.Clock.Since(r.readAllAt) >= readAllEvery {
		ownerIDs = nil
	} else if len(ownerIDs) == 0 {
		return nil
	}
	found, err := r.read(ctx, ownerIDs)
	for i := 0; err == nil && i < len(found); i++ {
		err = r.warn(ctx, found[i])
	}
	return err
}

func (r *Room) full() (ownerIDs []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ownerID, a := range r.accounts {
		if reaches(a.used, r.limit, 100) {
			ownerIDs = append(ownerIDs, ownerID)
		}
	}
	return ownerIDs
}

// flush returns the owners whose counts it has stored. Their order keeps two replicas from a deadlock.
func (r *Room) flush(ctx context.Context) ([]string, error) {
	r.mu.Lock()
	changes := maps.Clone(r.unsettled)
	r.mu.Unlock()
	if len(changes) == 0 {
		return nil, nil
	}
	ownerIDs := slices.Sorted(maps.Keys(changes))
	err := r.DB.Tx(ctx, func(tx *db.Tx) error {
		for _, ownerID := range ownerIDs {
			add(tx, ownerID, changes[ownerID])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for ownerID, c := range changes {
		now := r.unsettled[ownerID]
		if r.unsettled[ownerID] = (change{now.added - c.added, now.freed - c.freed}); now == c {
			delete(r.unsettled, ownerID)
		}
	}
	return ownerIDs, nil
}

// add also makes and locks the owner's row.
func add(tx *db.Tx, ownerID string, c change) {
	tx.Exec(`INSERT INTO stored_bytes (owner_id, added, freed) VALUES ($1, $2, $3)
		ON CONFLICT (owner_id) DO UPDATE SET added = stored_bytes.added + excluded.added, freed = stored_bytes.freed + excluded.freed`, ownerID, c.added, c.freed)
}

// read brings the accounts of these owners up to date or, for nil, all accounts and the limit. It returns copies.
func (r *Room) read(ctx context.Context, ownerIDs []string) (found []account, err error) {
	limit := r.currentLimit()
	if ownerIDs == nil {
		if limit, err = limitFor(ctx, r.DB, r.Limit); err != nil {
			return nil, err
		}
	}
	rows, err := shares(ctx, r.DB, ownerIDs)
	if err != nil {
		return nil, err
	}
	if ownerIDs == nil {
		r.readAllAt = r.Clock.Now()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit = limit
	byPerson := map[string]*account{}
	for _, s := range rows {
		a := byPerson[s.personID]
		if a == nil {
			a = &account{personID: s.personID}
		}
		if s.ownerID == s.personID {
			a.name, a.warned = s.name, disk.Bytes(s.warned)
		}
		c := r.unsettled[s.ownerID]
		a.used, a.ownerIDs = a.used+s.used()+disk.Bytes(c.added-c.freed), append(a.ownerIDs, s.ownerID)
		byPerson[s.personID], r.accounts[s.ownerID] = a, a
	}
	for _, a := range byPerson {
		found = append(found, *a)
	}
	return found, nil
}

func (r *Room) currentLimit() disk.Bytes {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.limit
}

// nearly is the percentage of the limit from which owners are told.
const nearly = 80

// warn alerts at each threshold, and again only after the account has been ten points below it.
func (r *Room) warn(ctx context.Context, a account) error {
	var level disk.Bytes
	limit := r.currentLimit()
	for _, percent := range []disk.Bytes{nearly, 100} {
		if reaches(a.used, limit, percent) || a.warned >= percent && reaches(a.used, limit, percent-10) {
			level = percent
		}
	}
	if level == a.warned {
		return nil
	}
	return r.DB.Tx(ctx, func(tx *db.Tx) error {
		add(tx, a.personID, change{})
		mark := db.Statement(`UPDATE stored_bytes SET warned = $3 WHERE owner_id = $1 AND warned = $2`, a.personID, int64(a.warned), int64(level))
		tx.Add(mark)
		if err := tx.Flush(); err != nil || mark.Changed == 0 || level < a.warned { // another replica was first, or it has fallen
			return err
		}
		for _, ownerID := range a.ownerIDs {
			r.Outbox.Raise(tx, outbox.StorageLow(ownerID, a.name, a.used, limit))
		}
		return nil
	})
}
