package owner

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/session"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	keyPrefix = "sbk"
	maxKeys   = 100
)

// Key describes an API key. The key itself is stored only as a hash.
type Key struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	CreatedAt time.Time `json:"created_at"`
}

// NewKey is a Key with the one sight of its secret.
type NewKey struct {
	Key
	APIKey string `json:"api_key" doc:"Shown only now."`
}

// KeyList is all of a person's keys.
type KeyList struct {
	Keys []Key `json:"keys"`
}

// CreateKeyInput names a new key.
type CreateKeyInput struct {
	Name string `json:"name,omitempty" maxLength:"100" doc:"What the key is for."`
}

// Authenticate returns whose key this is.
func (o *Owners) Authenticate(ctx context.Context, apiKey string) (session.Proof, error) {
	return o.keyHolder(ctx, "", apiKey, errNoKey)
}

// AuthenticateNamed is Authenticate for what a person has typed or pasted. The name may be left out.
func (o *Owners) AuthenticateNamed(ctx context.Context, name, apiKey string) (session.Proof, error) {
	return o.keyHolder(ctx, cleanName(name), strings.TrimSpace(apiKey), errWrongKey)
}

var (
	errNoKey    = fault.New(fault.Unauthorized, "send a valid API key as \"Authorization: Bearer sbk_…\"")
	errWrongKey = fault.New(fault.Unauthorized, "that name and key do not sign anybody in; check the name, and that the key is whole, begins with sbk_ and has not been revoked")
)

func (o *Owners) keyHolder(ctx context.Context, name, apiKey string, wrong error) (session.Proof, error) {
	type holder struct {
		session.Proof
		Admission
		name string
	}
	h, err := db.One(ctx, o.DB, func(h *holder) []any { return append([]any{&h.PersonID, &h.KeyID, &h.name}, h.Fields()...) },
		`SELECT p.id, k.id, p.name, p.listed_as, p.disabled FROM api_keys k JOIN owners p ON p.id = k.owner_id
			WHERE k.hash = $1 AND p.team_name = ''`, secret.Hash(apiKey))
	if err != nil {
		return session.Proof{}, db.Or(err, wrong)
	} else if name != "" && name != h.name {
		return session.Proof{}, wrong
	}
	return h.Proof, o.Admits(h.Admission)
}

// CreateKey gives the person another key.
func (o *Owners) CreateKey(ctx context.Context, ownerID string, in CreateKeyInput) (key NewKey, err error) {
	err = o.withWaysIn(ctx, ownerID, func(tx *db.Tx, ways WaysIn) error {
		if len(ways.Keys) >= maxKeys {
			return fault.New(fault.CeilingExceeded, "you have %d API keys; revoke one first", len(ways.Keys))
		}
		key = o.mint(tx, ownerID, cmp.Or(text.Line(in.Name, maxName), "unnamed"))
		return nil
	})
	return key, err
}

// ListKeys returns the person's keys, oldest first.
func (o *Owners) ListKeys(ctx context.Context, ownerID string, _ struct{}) (KeyList, error) {
	keys, err := listKeys(ctx, o.DB, ownerID)
	return KeyList{keys}, err
}

// RevokeKey ends a key at once, unless it is the last way in. The sessions that it
// began end too, and so do all of the person's unused sign-in links.
func (o *Owners) RevokeKey(ctx context.Context, ownerID string, in Ref) error {
	return o.withWaysIn(ctx, ownerID, func(tx *db.Tx, ways WaysIn) error {
		if !slices.ContainsFunc(ways.Keys, func(k Key) bool { return k.ID == in.ID }) {
			return fault.Missing("API key")
		}
		if ways.Only(in.ID) {
			return fault.New(fault.Conflict, "this is your last API key; create another first")
		}
		tx.Exec(`DELETE FROM api_keys WHERE id = $1`, in.ID)
		session.EndLinks(tx, ownerID)
		return nil
	})
}

func listKeys(ctx context.Context, q db.Querier, ownerID string) ([]Key, error) {
	return db.All(ctx, q, func(k *Key) []any { return []any{&k.ID, &k.Name, &k.CreatedAt} },
		`SELECT id, name, created_at FROM api_keys WHERE owner_id = $1 ORDER BY id`, ownerID)
}

func (o *Owners) mint(tx *db.Tx, ownerID, name string) NewKey {
	return o.store(tx, ownerID, name, secret.NewToken(keyPrefix))
}

func (o *Owners) store(tx *db.Tx, ownerID, name, apiKey string) NewKey {
	now := db.Now(o.Clock)
	key := NewKey{Key{id.New("ak", now), name, now}, apiKey}
	tx.Exec(`INSERT INTO api_keys (id, owner_id, name, hash, created_at) VALUES ($1, $2, $3, $4, $5)`,
		key.ID, ownerID, name, secret.Hash(apiKey), now)
	return key
}
