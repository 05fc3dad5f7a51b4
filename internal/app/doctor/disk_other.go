//go:build !linux && !darwin && !freebsd && !windows

package doctor

import "errors"

func volumeOf(string) (volume, error) { return volume{}, errors.ErrUnsupported }

func (section) access(string) []Finding { return nil }
