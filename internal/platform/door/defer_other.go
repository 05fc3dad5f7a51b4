//go:build !linux

package door

import "net"

func leaveSilentInKernel(net.Listener) {}
