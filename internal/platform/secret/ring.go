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
	if r.Overlaps(now) {
		return [][]byte{r.Current, r.Previous}
	}
	return [][]byte{r.Current}
}

// Overlaps reports whether the previous secret still counts at now.
func (r Ring) Overlaps(now time.Time) bool { return now.Before(r.PreviousUntil) && !IsLost(r.Previous) }

// Rotation is the part of an input that says which old secret is to stay.
type Rotation struct {
	KeepPrevious bool `json:"keep_previous,omitempty" doc:"If the last rotation's secret was never put to use: end that one, and keep the one before it until previous_secret_valid_until."`
}

// Rotated is the part of a result that says what a rotation ended.
type Rotated struct {
	Ended string `json:"ended_secret,omitempty" enum:"previous,current" doc:"Present if two secrets were live, and so one ended at once: the older, or with keep_previous the newer."`
}

// Retire makes room for a new current secret. The present one stays good until a time,
// unless the previous one is to be kept, since only two can be live.
func (r *Ring) Retire(how Rotation, now, until time.Time) (done Rotated) {
	if r.Overlaps(now) {
		if how.KeepPrevious {
			return Rotated{"current"}
		}
		done.Ended = "previous"
	}
	r.Previous, r.PreviousUntil = r.Current, until
	return done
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
