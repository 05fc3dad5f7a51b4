//go:build !linux && !darwin && !freebsd && !windows

package disk

import "errors"

// Of cannot see a volume on this system.
func Of(string) (Volume, error) { return Volume{}, errors.ErrUnsupported }
