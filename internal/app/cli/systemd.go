package cli

import (
	"io"
	"net"
	"os"
)

// serviceCommand is the Debian package's way to run this program as its service.
const serviceCommand = "/usr/sbin/switchboardctl"

// serviceHint is for somebody who has the package, and would otherwise be told
// to start a second server.
func serviceHint() string {
	if _, err := os.Stat(serviceCommand); err != nil {
		return ""
	}
	return ". For the packaged service, use 'sudo switchboardctl' in place of 'switchboard'"
}

// tellSystemd says that the server is ready, if a unit of Type=notify waits for
// that. So 'systemctl start' fails on a bad setting, and returns no sooner
// than the port answers.
func tellSystemd() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = io.WriteString(conn, "READY=1")
	return err
}
