package config_test

import (
	"net/netip"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/switchboard/switchboard/internal/app/config"
)

type values map[string]string

// load gives a data folder unless the values do, so that no test depends on
// the user's own.
func load(given values) (config.Config, error) {
	return config.Load(func(s config.Setting) string {
		value, ok := given[s.Name]
		if !ok && s.Name == "DATA_DIR" {
			return "data"
		}
		return value
	})
}

func defaults() config.Config {
	return config.Config{
		Addr: "127.0.0.1:8080", DataDir: "data", NotifyHookMax: 5, SinkMaxPerHour: 600, WebhookRate: 1000, MCPRate: 1000,
		MaxConnections: 1280, MaxEndpoints: 1000, MaxWebhooks: 20, Retention: 30 * 24 * time.Hour,
	}
}

func prefixes(ranges ...string) (parsed []netip.Prefix) {
	for _, r := range ranges {
		parsed = append(parsed, netip.MustParsePrefix(r))
	}
	return parsed
}

var (
	hexKey    = strings.Repeat("0f", 32)
	base64Key = strings.Repeat("+/", 21) + "A="
)

// good has each value with how it differs from the defaults.
var good = []struct {
	given  values
	change func(*config.Config)
}{
	{values{}, func(*config.Config) {}},
	{values{"ADDR": " ", "RETENTION": "\n"}, func(*config.Config) {}},
	{values{"ADDR": ":80"}, func(c *config.Config) { c.Addr = ":80" }},
	{values{"ADDR": "[::1]:0\r\n"}, func(c *config.Config) { c.Addr = "[::1]:0" }},
	{values{"TLS_CERT": "a.pem", "TLS_KEY": "b.pem"}, func(c *config.Config) { c.TLSCert, c.TLSKey = "a.pem", "b.pem" }},
	{values{"BASE_URL": "https://example.com/"}, func(c *config.Config) { c.BaseURL = "https://example.com" }},
	{values{"BASE_URL": " HTTP://[::1]:8080//tools/x//\n"}, func(c *config.Config) { c.BaseURL = "http://[::1]:8080/tools/x" }},
	{values{"BASE_URL": "https://example.com/my tools"}, func(c *config.Config) { c.BaseURL = "https://example.com/my%20tools" }},
	{values{"DATA_DIR": "my data"}, func(c *config.Config) { c.DataDir = "my data" }},
	{values{"DATABASE_URL": "postgres://u:P@db/x"}, func(c *config.Config) { c.DatabaseURL = "postgres://u:P@db/x" }},
	{values{"DATABASE_URL": "PostgreSQL:///x?host=/run"}, func(c *config.Config) { c.DatabaseURL = "postgresql:///x?host=/run" }},
	{values{"SECRET_ENCRYPTION_KEY": hexKey}, func(c *config.Config) { c.EncryptionKey = hexKey }},
	{values{"SECRET_ENCRYPTION_KEY": base64Key + "\n"}, func(c *config.Config) { c.EncryptionKey = base64Key }},
	{values{"NOTIFY_HOOK_MAX": "0"}, func(c *config.Config) { c.NotifyHookMax = 0 }},
	{values{"SINK_MAX_PER_HOUR": "60"}, func(c *config.Config) { c.SinkMaxPerHour = 60 }},
	{values{"NOTIFY_HOOK_ALLOW_CIDRS": "10.0.0.0/8, 127.0.0.1,"}, func(c *config.Config) { c.AllowCIDRs = prefixes("10.0.0.0/8", "127.0.0.1/32") }},
	{values{"PUSH_ALLOW_HTTP": "TRUE"}, func(c *config.Config) { c.AllowHTTP = true }},
	{values{"PUSH_ALLOW_HTTP": "1"}, func(c *config.Config) { c.AllowHTTP = true }},
	{values{"PUSH_ALLOW_HTTP": "no"}, func(*config.Config) {}},
	{values{"WEBHOOK_RATE_RPS": "0", "MCP_RATE_RPS": "7"}, func(c *config.Config) { c.WebhookRate, c.MCPRate = 0, 7 }},
	{values{"RETENTION": "7 days"}, func(c *config.Config) { c.Retention = 7 * 24 * time.Hour }},
	{values{"RETENTION": "720h"}, func(*config.Config) {}},
	{values{"MAX_CONNECTIONS": "5000"}, func(c *config.Config) { c.MaxConnections = 5000 }},
	{values{"MAX_ENDPOINTS": "2", "MAX_WEBHOOKS": "3"}, func(c *config.Config) { c.MaxEndpoints, c.MaxWebhooks = 2, 3 }},
	{values{"METRICS_TOKEN": " token\n"}, func(c *config.Config) { c.MetricsToken = "token" }},
	{values{"TRUSTED_PROXIES": "::ffff:10.0.0.1 fd00::/8"}, func(c *config.Config) { c.TrustedProxies = prefixes("10.0.0.1/32", "fd00::/8") }},
}

var bad = map[string][]string{
	"ADDR":     {"8080", "localhost", "localhost:http", ":65536", ":-1", "::1:80", "http://localhost:8080"},
	"TLS_CERT": {"without-a-key.pem"},
	"TLS_KEY":  {"without-a-certificate.pem"},
	"BASE_URL": {
		"example.com", "localhost:8080", "ftp://example.com", "https://", "https://:443", "https://user@example.com",
		"https://example.com/?a=b", "https://example.com/#top", "https://example.com:port", "https://example.com:80800",
		"https://example.com/api/v1/", "https://example.com/.well-known/board",
	},
	"DATABASE_URL":            {"sqlite://x.db", "mysql://db/x", "host=db dbname=x", "postgres:/db/x", "postgres"},
	"SECRET_ENCRYPTION_KEY":   {"password", hexKey[2:], hexKey + "00", strings.Repeat("k", 32)},
	"NOTIFY_HOOK_MAX":         {"-1", "five"},
	"SINK_MAX_PER_HOUR":       {"0", "many"},
	"NOTIFY_HOOK_ALLOW_CIDRS": {"localhost", "10.0.0.0/33", "10.0.0.0/8;10.1.0.0/16"},
	"PUSH_ALLOW_HTTP":         {"maybe", "2"},
	"WEBHOOK_RATE_RPS":        {"-1", "0.5", "1e3"},
	"MCP_RATE_RPS":            {"off", "9223372036854775807"},
	"RETENTION":               {"30", "0", "0d", "-1h", "forever", "99999999999d"},
	"MAX_CONNECTIONS":         {"0", "255"},
	"MAX_ENDPOINTS":           {"1,000"},
	"MAX_WEBHOOKS":            {"-20"},
	"METRICS_TOKEN":           {"Bearer token"},
	"TRUSTED_PROXIES":         {"*", "proxy.example", "10.0.0.1:80"},
}

func TestGoodValues(t *testing.T) {
	for _, c := range good {
		want := defaults()
		c.change(&want)
		if got, err := load(c.given); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v\nwant %+v", c.given, got, err, want)
		}
	}
}

func TestABadValueIsNamed(t *testing.T) {
	for name, list := range bad {
		for _, value := range list {
			if _, err := load(values{name: value}); err == nil || !strings.Contains(err.Error(), "SWITCHBOARD_"+name) {
				t.Errorf("%s=%q: got %v", name, value, err)
			}
		}
	}
}

func TestEveryBadValueIsNamedAtOnceAndNoSecretIsRepeated(t *testing.T) {
	given := values{
		"DATABASE_URL": "mysql://u:hunter2@db/x", "SECRET_ENCRYPTION_KEY": "hunter2",
		"METRICS_TOKEN": "Bearer hunter2", "BASE_URL": "https://u:hunter2@example.com",
	}
	_, err := load(given)
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
	for name := range given {
		if !strings.Contains(err.Error(), name) {
			t.Errorf("%s is not named in: %v", name, err)
		}
	}
}

func TestTheDefaultDataFolder(t *testing.T) {
	data, home := t.TempDir(), t.TempDir()
	setUser := func(dataHome, home string) {
		t.Setenv("XDG_DATA_HOME", dataHome)
		for _, variable := range []string{"HOME", "LocalAppData"} {
			t.Setenv(variable, home)
		}
	}
	setUser(data, home)
	if c, err := load(values{"DATA_DIR": ""}); err != nil || c.DataDir != filepath.Join(data, "switchboard") {
		t.Errorf("with XDG_DATA_HOME: %q, %v", c.DataDir, err)
	}
	setUser("relative", home)
	if c, err := load(values{"DATA_DIR": ""}); err != nil || !strings.HasPrefix(c.DataDir, home) {
		t.Errorf("with a relative XDG_DATA_HOME: %q, %v", c.DataDir, err)
	}
	setUser("", "")
	if _, err := load(values{"DATA_DIR": ""}); err == nil || !strings.Contains(err.Error(), "SWITCHBOARD_DATA_DIR") {
		t.Errorf("with no home: %v", err)
	}
	if _, err := load(values{"DATA_DIR": "", "DATABASE_URL": "postgres://db/x"}); err != nil {
		t.Errorf("PostgreSQL needs no folder, but: %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	add := func(name, value string) {
		f.Add(uint(slices.IndexFunc(config.Settings, func(s config.Setting) bool { return s.Name == name })), value)
	}
	for _, c := range good {
		for name, value := range c.given {
			add(name, value)
		}
	}
	add("OIDC_CLIENT_SECRET", "alone")
	for name, list := range bad {
		for _, value := range list {
			add(name, value)
		}
	}
	f.Fuzz(func(t *testing.T, which uint, value string) {
		s := config.Settings[which%uint(len(config.Settings))]
		c, err := load(values{s.Name: value})
		if err != nil {
			if !strings.Contains(err.Error(), s.Variable()) {
				t.Fatalf("%s is not named in: %v", s.Variable(), err)
			}
			return
		}
		if padded, err := load(values{s.Name: " " + value + "\r\n"}); err != nil || !reflect.DeepEqual(padded, c) {
			t.Fatalf("white space around %s=%q gives %+v, %v", s.Name, value, padded, err)
		}
		if min(c.NotifyHookMax, c.WebhookRate, c.MCPRate, c.MaxEndpoints, c.MaxWebhooks) < 0 || c.Retention <= 0 {
			t.Fatalf("%s=%q gives %+v", s.Name, value, c)
		}
		if c.BaseURL == "" {
			return
		}
		// Every link is the base URL with a path added.
		link, err := url.Parse(c.BaseURL + "/mcp/agent")
		if err != nil || link.Hostname() == "" || !strings.HasSuffix(link.Path, "/mcp/agent") || strings.Contains(link.Path, "//") {
			t.Fatalf("the base URL %q gives the link %v, %v", value, link, err)
		}
	})
}
