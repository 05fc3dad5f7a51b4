//go:build !unix

package instance

// A new file takes its folder's access list.
func matchOwner(string) {}
