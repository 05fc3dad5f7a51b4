package cli

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/transport/api"
)

const (
	urlVariable = "SWITCHBOARD_URL"
	keyVariable = "SWITCHBOARD_API_KEY"

	teamVariable = "SWITCHBOARD_TEAM"
)

func addTeamFlag(cmd *cobra.Command) {
	cmd.Flags().String("team", "", "act for the team with this `slug` or name (default $"+teamVariable+")")
}

// connect is findServer for a command. If that takes --team, every call acts for the team.
func (r *run) connect(load settingsLoader) (*client, error) {
	if err := r.filled("team"); err != nil {
		return nil, err
	}
	c, err := findServer(load)
	if flag := r.cmd.Flag("team"); flag != nil && err == nil {
		c.team = strings.TrimSpace(cmp.Or(flag.Value.String(), os.Getenv(teamVariable)))
	}
	return c, err
}

// suggest is a command line for the person to run next, for the same team.
func (c *client) suggest(command string) string {
	return "switchboard " + command + c.teamFlag()
}

func (c *client) teamFlag() string {
	if c == nil || c.team == "" {
		return ""
	}
	return " --team " + shellWord(c.team)
}

// findServer takes the URL and the key from the environment, and whichever is
// not there from the data folder.
func findServer(load settingsLoader) (*client, error) {
	rawURL, key := strings.TrimSpace(os.Getenv(urlVariable)), strings.TrimSpace(os.Getenv(keyVariable))
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return nil, errors.New(keyVariable + ": must hold only the key, which starts with sbk_")
	}
	var dataDir, localURL, localKey string
	if rawURL == "" || key == "" {
		c, err := load()
		if err != nil {
			return nil, fmt.Errorf("set %s and %s, or name the server's data folder: %w", urlVariable, keyVariable, err)
		}
		dataDir = c.DataDir
		localURL, localKey = instance.Local(dataDir)
	}
	if rawURL == "" && localURL == "" {
		return nil, fmt.Errorf("found no server in %s; start one with 'switchboard serve', name its folder with --data-dir, or set %s and %s%s",
			dataDir, urlVariable, keyVariable, serviceHint())
	}
	base := parseServerURL(cmp.Or(rawURL, localURL))
	switch {
	case base == nil:
		return nil, errors.New(urlVariable + ": must be an http or https URL with no query or password, such as https://example.com/switchboard")
	case key != "":
		return &client{base: base.String(), key: key, keyFrom: keyVariable}, nil
	case localKey == "" || !sameServer(base, parseServerURL(localURL)):
		return nil, fmt.Errorf("no API key for %s; set %s. The server's operator makes one with 'switchboard admin user add NAME'", base, keyVariable)
	}
	return &client{base: base.String(), key: localKey, keyFrom: dataDir}, nil
}

// parseServerURL returns the URL without a trailing slash or the API's own
// path, or nil if it is unfit.
func parseServerURL(raw string) *url.URL {
	u, ok := text.ParseSite(strings.TrimSuffix(strings.TrimRight(raw, "/"), api.Path))
	if !ok {
		return nil
	}
	u.Host = strings.ToLower(u.Host)
	return u
}

// sameServer decides whether the data folder's key may go to asked. Another
// path on the same public host can be another program, so it does not count.
func sameServer(asked, local *url.URL) bool {
	if local == nil || asked.Scheme != local.Scheme {
		return false
	}
	return asked.String() == local.String() || onLoopback(asked) && onLoopback(local) && asked.Port() == local.Port()
}

func onLoopback(u *url.URL) bool {
	addr, _ := netip.ParseAddr(u.Hostname())
	return addr.IsLoopback() || u.Hostname() == "localhost"
}
