package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/room"
)

func asIs(value string) (string, error) { return value, nil }

func parseAddr(addr string) (string, error) {
	if _, port, err := net.SplitHostPort(addr); err != nil || !isPort(port) {
		return "", errors.New("must be a host and a port, such as 127.0.0.1:8080, or :8080 for every interface")
	}
	return addr, nil
}

func isPort(port string) bool {
	_, err := strconv.ParseUint(port, 10, 16)
	return err == nil
}

func parseSite(raw string) (*url.URL, error) {
	u, ok := text.ParseSite(raw)
	if !ok {
		return nil, errors.New("must be an http or https URL with no query, such as https://example.com/switchboard")
	}
	if u.Port() != "" && !isPort(u.Port()) {
		return nil, errors.New("its port must be at most 65535")
	}
	return u, nil
}

func parseBaseURL(raw string) (string, error) {
	u, err := parseSite(raw)
	if err != nil {
		return "", err
	}
	u.Path, u.RawPath = strings.TrimSuffix(path.Clean("/"+u.Path), "/"), ""
	// A proxy may strip the path or keep it, so /api/v1/todos could be a page or a route.
	for _, own := range []string{"/api/v1", "/.well-known"} {
		if strings.HasPrefix(u.Path+"/", own+"/") {
			return "", fmt.Errorf("its path cannot begin with %s, which the server uses itself; choose another, such as /switchboard", own)
		}
	}
	return u.String(), nil
}

// parseIssuer changes nothing, not even a last slash: tokens must name it exactly.
func parseIssuer(raw string) (string, error) {
	if _, err := parseSite(raw); err != nil || strings.Contains(raw, "/.well-known/") {
		return "", errors.New("must be the provider's issuer URL, without /.well-known/…, such as https://accounts.example.com")
	}
	return raw, nil
}

// ParseDatabaseURL checks that a URL is one of PostgreSQL.
func ParseDatabaseURL(raw string) (string, error) {
	scheme, rest, isURL := strings.Cut(raw, "://")
	scheme = strings.ToLower(scheme)
	if !isURL || scheme != "postgres" && scheme != "postgresql" {
		return "", errors.New("must start with postgres://; leave it unset for SQLite")
	}
	return scheme + "://" + rest, nil
}

func atLeast(least int) func(string) (int, error) {
	return func(value string) (int, error) {
		n, err := strconv.Atoi(value)
		if err != nil || n < least || n > 100_000_000 {
			return 0, fmt.Errorf("must be a whole number from %d to 100000000", least)
		}
		return n, nil
	}
}

func parseMaxStorage(value string) (disk.Bytes, error) {
	if value == "0" {
		return room.NoLimit, nil
	}
	size, err := disk.ParseBytes(value)
	if err != nil {
		return 0, fmt.Errorf("%w, or 0 for no limit", err)
	}
	return size, nil
}

func parseSwitch(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "1", "yes", "on":
		return true, nil
	case "false", "0", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func parseToken(token string) (string, error) {
	if strings.ContainsFunc(token, unicode.IsSpace) {
		return "", errors.New("must not hold spaces")
	}
	return token, nil
}

// defaultDataDir is the switchboard folder in the user's data folder.
func defaultDataDir() (string, error) {
	dir, err := userDataDir()
	if err != nil {
		return "", fmt.Errorf("SWITCHBOARD_DATA_DIR (--data-dir): must be set, since %w", err)
	}
	return filepath.Join(dir, "switchboard"), nil
}

func userDataDir() (string, error) {
	if dir := os.Getenv("XDG_DATA_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // LocalAppData: a database must not roam
	case "darwin":
		return os.UserConfigDir() // Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "share"), err
}
