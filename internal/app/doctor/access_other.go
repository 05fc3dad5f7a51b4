//go:build !linux && !darwin && !freebsd

package doctor

// access has no modes to look at.
func (section) access(string) []Finding { return nil }
