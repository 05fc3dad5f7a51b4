package config_test

import (
	"maps"
	"strings"
	"testing"
)

func TestTheOIDCSettingsGoTogether(t *testing.T) {
	all := values{"OIDC_ISSUER": "https://id.example/o/board/", "OIDC_CLIENT_ID": "board", "OIDC_CLIENT_SECRET": "hush", "OIDC_ALLOW": "@Example.com, ops@example.org,"}
	if c, err := load(all); err != nil || c.OIDC.Issuer != all["OIDC_ISSUER"] || strings.Join(c.OIDC.Allow, " ") != "example.com ops@example.org" {
		t.Errorf("got %+v, %v", c.OIDC, err)
	}
	invitedOnly := maps.Clone(all)
	delete(invitedOnly, "OIDC_ALLOW")
	if c, err := load(invitedOnly); err != nil || c.OIDC.Issuer == "" || len(c.OIDC.Allow) > 0 {
		t.Errorf("with no list: %+v, %v", c.OIDC, err)
	}
	for name, bad := range map[string][]string{
		"OIDC_ISSUER":        {"", "id.example", "https://id.example/.well-known/openid-configuration"},
		"OIDC_CLIENT_ID":     {" "},
		"OIDC_CLIENT_SECRET": {""},
		"OIDC_ALLOW":         {",", "*", "*@example.com", "*.example.com", ".example.com", "ops@", "https://example.com"},
	} {
		for _, value := range bad {
			given := maps.Clone(all)
			given[name] = value
			if _, err := load(given); err == nil || !strings.HasPrefix(err.Error(), "SWITCHBOARD_"+name) || strings.Contains(err.Error(), "hush") {
				t.Errorf("%s=%q: %v", name, value, err)
			}
		}
	}
}
