package secret

import (
	"bytes"
	"context"

	"github.com/switchboard/switchboard/internal/platform/db"
)

// A database recognises its key by a key check: this text, sealed with that key
// and kept in the one row of the table "instance".
const keyCheck = "key check"

// KeyCheck returns a key check for this key.
func (b *Box) KeyCheck() []byte { return b.Seal(keyCheck, keyCheck) }

// Fits reports whether this key made a key check.
func (b *Box) Fits(check []byte) bool {
	_, err := b.Open(keyCheck, check)
	return err == nil
}

// For returns the box for use on the database whose key check is check.
func (b *Box) For(check []byte) *Box { return &Box{b.aead, check} }

// IsFor reports whether For was given this key check. Each installation has its own, even with the same key.
func (b *Box) IsFor(check []byte) bool { return bytes.Equal(b.check, check) }

// StoredCheck returns a database's key check, or nil if it has had no key.
func StoredCheck(ctx context.Context, q db.Querier) ([]byte, error) {
	check, err := db.Value[[]byte](ctx, q, `SELECT key_check FROM instance`)
	return check, db.Or(err, nil)
}

// StoreFirstCheck gives a database its key check, unless it has one.
func StoreFirstCheck(tx *db.Tx, check []byte) {
	tx.Exec(`INSERT INTO instance (id, key_check) VALUES (1, $1) ON CONFLICT DO NOTHING`, check)
}

// ReplaceCheck is for the transaction that seals every secret with another key.
func ReplaceCheck(tx *db.Tx, check []byte) { tx.Exec(`UPDATE instance SET key_check = $1`, check) }

// RequireCurrentKey belongs in each transaction that stores a sealed value. It breaks
// a constraint if the key has been rotated, and makes a rotation wait for the commit.
func (b *Box) RequireCurrentKey(tx *db.Tx) {
	tx.Exec(`INSERT INTO instance (id, key_check) SELECT id, key_check FROM instance WHERE key_check <> $1`, b.check)
}
