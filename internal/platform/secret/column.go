package secret

import "crypto/sha256"

// Column is a column whose values are sealed for their row's id, followed by Suffix.
type Column struct {
	Table, Name, Suffix string
	// OrHash is set if some rows hold a Hash instead.
	OrHash bool
}

// Reseal returns a row's value under another key, or nil for a hash or for Lost, which no key bears on.
func (c Column) Reseal(from, to *Box, id string, stored []byte) ([]byte, error) {
	plain, err := from.Open(id+c.Suffix, stored)
	switch {
	case err == nil:
		return to.Seal(id+c.Suffix, plain), nil
	case IsLost(stored), c.OrHash && len(stored) == sha256.Size:
		return nil, nil
	}
	return nil, err
}
