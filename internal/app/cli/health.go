package cli

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/spf13/cobra"

	httpclient "github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// healthCommand is for an image that has no curl. It needs no key and no data
// folder, only the settings that say where the server listens.
func healthCommand() *cobra.Command {
	var load settingsLoader
	cmd := command("health", "Exit 0 if the server on this machine can do its job", func(r *run) error {
		c, err := load()
		if err != nil {
			return err
		}
		host, port, _ := net.SplitHostPort(c.Addr)
		if addr, _ := netip.ParseAddr(host); host == "" || addr.IsUnspecified() {
			host = "127.0.0.1"
		}
		url := "http://" + net.JoinHostPort(host, port) + "/healthz"
		if c.TLSCert != "" {
			url = "https" + url[len("http"):]
		}
		// No proxy is used. The certificate is for the public name and not for
		// this address, and nothing secret is sent.
		probe := &http.Client{
			Timeout:       5 * time.Second,
			CheckRedirect: httpclient.Client.CheckRedirect,
			Transport:     &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
		}
		response, err := probe.Get(url)
		if err != nil {
			return fmt.Errorf("%w; start the server, or give this command the same SWITCHBOARD_ADDR", err)
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			problem := fault.Problem{Detail: "check the server's log and its database"}
			_ = json.NewDecoder(io.LimitReader(response.Body, 4<<10)).Decode(&problem) // another program's answer leaves the advice
			return fmt.Errorf("%s answered with status %d: %s", url, response.StatusCode, problem.Detail)
		}
		return printValue(r, map[string]bool{"healthy": true}, func(s *screen, _ map[string]bool) { s.line("The server is healthy.") })
	})
	load = addSettings(cmd.Flags(), "ADDR", "TLS_CERT", "TLS_KEY")
	return cmd
}
