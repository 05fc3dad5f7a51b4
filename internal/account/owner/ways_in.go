package owner

import (
	"context"
	"slices"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// WaysIn is what can sign a person in once their sessions have ended.
type WaysIn struct {
	Keys       []Key
	Identities []Identity
	// Issuer is the server's provider. An identity at another signs nobody in.
	Issuer string
}

// Connected reports whether single sign-on is one of them.
func (w WaysIn) Connected() bool {
	return slices.ContainsFunc(w.Identities, func(i Identity) bool { return i.Issuer == w.Issuer })
}

// None reports whether the person depends on their sessions.
func (w WaysIn) None() bool { return len(w.working()) == 0 }

// Only reports whether the key or identity with the id is the last one. That
// can't be removed, so that nobody locks themselves out.
func (w WaysIn) Only(id string) bool { return slices.Equal(w.working(), []string{id}) }

func (w WaysIn) working() (ids []string) {
	for _, k := range w.Keys {
		ids = append(ids, k.ID)
	}
	for _, i := range w.Identities {
		if i.Issuer == w.Issuer {
			ids = append(ids, i.ID)
		}
	}
	return ids
}

// withWaysIn holds the person's lock, so that two removals cannot each count on the other's way.
func (o *Owners) withWaysIn(ctx context.Context, personID string, fn func(*db.Tx, WaysIn) error) error {
	return Locked(ctx, o.DB, personID, func(tx *db.Tx) error {
		keys, err := listKeys(ctx, tx, personID)
		if err != nil {
			return err
		}
		identities, err := listIdentities(ctx, tx, personID)
		if err != nil {
			return err
		}
		return fn(tx, WaysIn{keys, identities, o.Issuer})
	})
}
