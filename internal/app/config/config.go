// Package config reads the server's settings. Each is a flag and a variable.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/sso"
	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

// Config is the settings, checked.
type Config struct {
	Addr            string
	TLSCert, TLSKey string
	// BaseURL has no trailing slash. It is empty if it should follow Addr.
	BaseURL       string
	DataDir       string
	DatabaseURL   string
	EncryptionKey string

	NotifyHookMax  int
	SinkMaxPerHour int
	AllowCIDRs     []netip.Prefix
	AllowHTTP      bool

	WebhookRate, MCPRate      int
	MaxEndpoints, MaxWebhooks int
	MaxConnections            int
	Retention                 time.Duration
	// MaxStorage is 0 for the default, and below that for no limit.
	MaxStorage     disk.Bytes
	MetricsToken   string
	TrustedProxies []netip.Prefix

	OIDC sso.Settings
}

// Setting is one entry of Config as a person gives it.
type Setting struct {
	// Name is the variable's, without its prefix.
	Name, Default, Usage string
	// Switch is set if the flag may stand without a value.
	Switch bool
	// List is set if the value is several, separated by commas.
	List  bool
	apply func(*Config, string) error
}

// Variable is the setting's name in the environment.
func (s Setting) Variable() string { return "SWITCHBOARD_" + s.Name }

// Flag is the setting's name on the command line, without dashes in front.
func (s Setting) Flag() string { return strings.ReplaceAll(strings.ToLower(s.Name), "_", "-") }

func setting[T any](name, fallback string, field func(*Config) *T, parse func(string) (T, error), usage string) Setting {
	_, isSwitch := any(field).(func(*Config) *bool)
	isList := reflect.TypeFor[T]().Kind() == reflect.Slice
	return Setting{name, fallback, usage, isSwitch, isList, func(c *Config, value string) (err error) {
		*field(c), err = parse(value)
		return err
	}}
}

// Settings lists them all.
var Settings = []Setting{
	setting("ADDR", "127.0.0.1:8080", func(c *Config) *string { return &c.Addr }, parseAddr,
		"address to listen on"),
	setting("TLS_CERT", "", func(c *Config) *string { return &c.TLSCert }, asIs,
		"certificate file (PEM), to serve HTTPS directly"),
	setting("TLS_KEY", "", func(c *Config) *string { return &c.TLSKey }, asIs,
		"the certificate's key file (PEM)"),
	setting("BASE_URL", "", func(c *Config) *string { return &c.BaseURL }, parseBaseURL,
		"URL at which others reach the server, which may have a path (default: from the address)"),
	setting("DATA_DIR", "", func(c *Config) *string { return &c.DataDir }, asIs,
		"folder for the SQLite file and the keys (default: switchboard in your data folder)"),
	setting("DATABASE_URL", "", func(c *Config) *string { return &c.DatabaseURL }, ParseDatabaseURL,
		"postgres:// URL, to use PostgreSQL in place of SQLite"),
	setting("SECRET_ENCRYPTION_KEY", "", func(c *Config) *string { return &c.EncryptionKey }, parseKey,
		"32 bytes in base64 or hex that seal stored secrets (generated on SQLite, required on PostgreSQL)"),
	setting("NOTIFY_HOOK_MAX", "5", func(c *Config) *int { return &c.NotifyHookMax }, atLeast(0),
		"notify hooks per endpoint; 0 turns them off"),
	setting("NOTIFY_HOOK_ALLOW_CIDRS", "", func(c *Config) *[]netip.Prefix { return &c.AllowCIDRs }, egress.ParseCIDRs,
		"private ranges that every owner's hooks and sinks may call, separated by commas"),
	setting("PUSH_ALLOW_HTTP", "false", func(c *Config) *bool { return &c.AllowHTTP }, parseSwitch,
		"let hooks and sinks use http:// URLs"),
	setting("SINK_MAX_PER_HOUR", "600", func(c *Config) *int { return &c.SinkMaxPerHour }, atLeast(1),
		"the most that an owner may raise a sink's hourly budget to"),
	setting("WEBHOOK_RATE_RPS", "1000", func(c *Config) *int { return &c.WebhookRate }, atLeast(0),
		"verified deliveries a second per webhook, with bursts of ten times that; 0 is no limit"),
	setting("MCP_RATE_RPS", "1000", func(c *Config) *int { return &c.MCPRate }, atLeast(0),
		"MCP requests a second per endpoint, with bursts of ten times that; 0 is no limit"),
	setting("RETENTION", "30d", func(c *Config) *time.Duration { return &c.Retention }, duration.Parse,
		"how long to keep finished todos, events and finished notifications"),
	setting("MAX_STORAGE", "", func(c *Config) *disk.Bytes { return &c.MaxStorage }, parseMaxStorage,
		"what one person and their teams may store, such as 5GB; 0 is no limit (default: 20GiB once a second person or their team has an endpoint)"),
	setting("MAX_CONNECTIONS", "1280", func(c *Config) *int { return &c.MaxConnections }, atLeast(256),
		"connections of all owners, on each replica; each 1,000 more take about 40 MB"),
	setting("MAX_ENDPOINTS", "1000", func(c *Config) *int { return &c.MaxEndpoints }, atLeast(0),
		"live endpoints per owner"),
	setting("MAX_WEBHOOKS", "20", func(c *Config) *int { return &c.MaxWebhooks }, atLeast(0),
		"webhooks per endpoint"),
	setting("METRICS_TOKEN", "", func(c *Config) *string { return &c.MetricsToken }, parseToken,
		"bearer token for /metrics, which is closed without one"),
	setting("TRUSTED_PROXIES", "", func(c *Config) *[]netip.Prefix { return &c.TrustedProxies }, egress.ParseCIDRs,
		"proxies whose X-Forwarded-For is believed, as addresses or ranges"),
	setting("OIDC_ISSUER", "", func(c *Config) *string { return &c.OIDC.Issuer }, parseIssuer,
		"URL of an OpenID Connect provider, for single sign-on"),
	setting("OIDC_CLIENT_ID", "", func(c *Config) *string { return &c.OIDC.ClientID }, asIs,
		"this server's client id at the provider"),
	setting("OIDC_CLIENT_SECRET", "", func(c *Config) *string { return &c.OIDC.ClientSecret }, asIs,
		"this server's client secret at the provider"),
	setting("OIDC_ALLOW", "", func(c *Config) *sso.Allow { return &c.OIDC.Allow }, sso.ParseAllow,
		"verified addresses and domains that get in without an invitation, separated by commas (default: invited people only)"),
}

// Load checks the values that lookup gives; "" stands for the default. An error
// names each bad setting, but not its value, which may be a secret.
func Load(lookup func(Setting) string) (Config, error) {
	var c Config
	var errs []error
	for _, s := range Settings {
		value := cmp.Or(strings.TrimSpace(lookup(s)), s.Default)
		if value == "" {
			continue
		}
		if err := s.apply(&c, value); err != nil {
			errs = append(errs, fmt.Errorf("%s (--%s): %w", s.Variable(), s.Flag(), err))
		}
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		errs = append(errs, errors.New("SWITCHBOARD_TLS_CERT and SWITCHBOARD_TLS_KEY go together: set both or neither"))
	}
	errs = append(errs, checkOIDC(lookup))
	if c.DataDir == "" && c.DatabaseURL == "" {
		var err error
		c.DataDir, err = defaultDataDir()
		errs = append(errs, err)
	}
	return c, errors.Join(errs...)
}

func checkOIDC(lookup func(Setting) string) error {
	var given, missing []string
	for _, s := range Settings {
		switch {
		case !strings.HasPrefix(s.Name, "OIDC_"):
		case strings.TrimSpace(lookup(s)) != "":
			given = append(given, s.Variable())
		case s.Name != "OIDC_ALLOW":
			missing = append(missing, s.Variable())
		}
	}
	if given == nil || missing == nil {
		return nil
	}
	return fmt.Errorf("%s: must be set beside %s, since single sign-on needs the issuer, the client's id and its secret",
		strings.Join(missing, ", "), strings.Join(given, ", "))
}

func parseKey(key string) (string, error) {
	_, err := secret.NewBox(key)
	return key, err
}
