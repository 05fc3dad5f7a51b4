package secret

import "time"

// Overlap is how long the old secret stays good after a rotation.
const Overlap = 24 * time.Hour

// Ring is a stored secret, sealed or hashed, with the one that it replaced.
type Ring struct {
	Current, Previous []byte
	PreviousUntil     time.Time
}

// Live returns the secrets that count at now, the current one first.
func (r Ring) Live(now time.Time) [][]byte {
	if now.Before(r.PreviousUntil) && !IsLost(r.Previous) {
		return [][]byte{r.Current, r.Previous}
	}
	return [][]byte{r.Current}
}

// OpenRing returns the plain form of the ring's live secrets.
func (b *Box) OpenRing(row string, r Ring, now time.Time) ([]string, error) {
	var secrets []string
	for _, sealed := range r.Live(now) {
		plain, err := b.Open(row, sealed)
		if err != nil {
			return nil, err
		}
		secrets = append(secrets, plain)
	}
	return secrets, nil
}
