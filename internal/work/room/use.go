package room

import (
	"context"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
)

// share is one owner's part of an account.
type share struct {
	ownerID, personID, name string
	bytes, warned           int64
}

// used hides what a prune takes off before the first count after an upgrade has put it on.
func (s share) used() disk.Bytes { return disk.Bytes(max(s.bytes, 0)) }

// shares returns every part of the accounts that these owners are on or, for nil, of all accounts.
func shares(ctx context.Context, q db.Querier, ownerIDs []string) ([]share, error) {
	const all = `SELECT o.id, o.payer_id, o.name, COALESCE((SELECT added - freed + corrected FROM stored_bytes WHERE owner_id = o.id), 0),
		COALESCE((SELECT warned FROM stored_bytes WHERE owner_id = o.id), 0) FROM owners o`
	fields := func(s *share) []any { return []any{&s.ownerID, &s.personID, &s.name, &s.bytes, &s.warned} }
	if ownerIDs == nil {
		return db.All(ctx, q, fields, all)
	}
	people, err := db.Values[string](ctx, q, `SELECT payer_id FROM owners WHERE id = ANY($1)`, ownerIDs)
	if err != nil {
		return nil, err
	}
	return db.All(ctx, q, fields, all+` WHERE o.payer_id = ANY($1)`, people)
}

// limitFor returns the limit that a setting comes to, or 0. The default is there to
// keep accounts from each other's room, so it does not hold for one that is alone.
func limitFor(ctx context.Context, q db.Querier, setting disk.Bytes) (disk.Bytes, error) {
	if setting != 0 {
		return max(setting, 0), nil
	}
	people, err := db.Values[string](ctx, q, `SELECT DISTINCT o.payer_id FROM owners o
		WHERE (SELECT 1 FROM endpoints WHERE owner_id = o.id AND revoked_at IS NULL ORDER BY id LIMIT 1) = 1 LIMIT 2`)
	if len(people) < 2 {
		return 0, err
	}
	return DefaultLimit, err
}

// Use is what an owner stores, as of about a second ago.
type Use struct {
	Bytes      disk.Bytes `json:"bytes" doc:"Events, todos, results and logs, as they are stored."`
	TotalBytes disk.Bytes `json:"total_bytes" doc:"What counts against the limit: the bytes of one person and of the teams that they made or took over."`
	LimitBytes disk.Bytes `json:"limit_bytes,omitempty" doc:"At this, deliveries and new todos are refused. Absent if only the disk bounds it."`
	Person     string     `json:"person" doc:"That person's name."`
}

// NearlyFull reports whether it is time to make room.
func (u Use) NearlyFull() bool { return reaches(u.TotalBytes, u.LimitBytes, nearly) }

// Full reports whether new work is refused.
func (u Use) Full() bool { return reaches(u.TotalBytes, u.LimitBytes, 100) }

// String is for people.
func (u Use) String() string {
	s := u.Bytes.String()
	switch {
	case u.LimitBytes == 0:
		return s
	case u.Bytes != u.TotalBytes:
		s += "; " + u.Person + " and their teams have " + u.TotalBytes.String()
	}
	return s + " of " + u.LimitBytes.String()
}

// UseOf returns what an owner stores.
func (r *Room) UseOf(ctx context.Context, ownerID string) (Use, error) {
	rows, err := shares(ctx, r.DB, []string{ownerID})
	u := Use{LimitBytes: r.currentLimit()}
	for _, s := range rows {
		u.TotalBytes += s.used()
		if s.ownerID == ownerID {
			u.Bytes = s.used()
		}
		if s.ownerID == s.personID {
			u.Person = s.name
		}
	}
	return u, err
}

// Totals returns what each person stores together with their teams, by the person's id.
func Totals(ctx context.Context, q db.Querier) (map[string]disk.Bytes, error) {
	rows, err := shares(ctx, q, nil)
	totals := map[string]disk.Bytes{}
	for _, s := range rows {
		totals[s.personID] += s.used()
	}
	return totals, err
}
