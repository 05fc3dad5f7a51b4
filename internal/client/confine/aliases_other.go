//go:build !linux

package confine

import "os"

// Here a place is known only by its name.
func whereNow([]*os.File) []string { return nil }
func aliases([]string) []string    { return nil }
