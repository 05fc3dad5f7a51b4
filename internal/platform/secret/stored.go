package secret

import "crypto/sha256"

const keyCheck = "key check"

// KeyCheck returns the value by which a database recognises this key.
func (b *Box) KeyCheck() []byte { return b.Seal(keyCheck, keyCheck) }

// Fits reports whether this key made a KeyCheck.
func (b *Box) Fits(check []byte) bool {
	_, err := b.Open(keyCheck, check)
	return err == nil
}

// For returns the box for use on the database that holds check.
func (b *Box) For(check []byte) *Box { return &Box{b.aead, check} }

// Fence is a statement for each transaction that stores a sealed value. It breaks
// a constraint if the key has been rotated, and holds off a rotation until the commit.
func (b *Box) Fence() (sql string, check []byte) {
	return `INSERT INTO instance (id, key_check) SELECT id, key_check FROM instance WHERE key_check <> $1`, b.check
}

// Column is a column whose values are sealed for their row's id, followed by Suffix.
type Column struct {
	Table, Name, Suffix string
	// OrHash is set if some rows hold a Hash instead.
	OrHash bool
}

// Reseal returns a row's value under another key, or nil for a hash, which no key bears on.
func (c Column) Reseal(from, to *Box, id string, stored []byte) ([]byte, error) {
	plain, err := from.Open(id+c.Suffix, stored)
	switch {
	case err == nil:
		return to.Seal(id+c.Suffix, plain), nil
	case c.OrHash && len(stored) == sha256.Size:
		return nil, nil
	}
	return nil, err
}
