package door

import (
	"net"
	"syscall"
)

// leaveSilentInKernel has Linux keep new connections until they send something, as
// long as its queue has room. Where it declines, they come to the lobby.
func leaveSilentInKernel(l net.Listener) {
	tcp, ok := l.(*net.TCPListener)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_DEFER_ACCEPT, int(headWait.Seconds()))
		})
	}
}
