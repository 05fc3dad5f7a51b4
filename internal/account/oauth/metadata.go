package oauth

import (
	"net/http"
	"strings"
)

const (
	wellKnown        = "/.well-known/"
	resourceDocument = "oauth-protected-resource"
)

var (
	grantTypes    = []string{"authorization_code", "refresh_token"}
	responseTypes = []string{"code"}
)

// Challenge is the WWW-Authenticate header for a request that an MCP URL refused.
// It names the metadata under the base URL, which needs nothing more of a proxy.
func (p *Provider) Challenge(r *http.Request) string {
	path := r.URL.Path + trailingSlash(r)
	if !mcpPath().MatchString(path) {
		return "Bearer"
	}
	challenge := `Bearer resource_metadata="` + p.BaseURL + wellKnown + resourceDocument + path + `"`
	if r.Header.Get("Authorization") != "" {
		challenge += `, error="invalid_token"`
	}
	return challenge
}

// trailingSlash is what the router took off the path. Clients compare the
// metadata's resource with the URL as it was typed.
func trailingSlash(r *http.Request) string {
	if path, _, _ := strings.Cut(r.RequestURI, "?"); strings.HasSuffix(path, "/") {
		return "/"
	}
	return ""
}

// metadata is one of OAuth's documents, whose members are an open registry.
type metadata map[string]any

// document returns what is served at a path under wellKnown, or nil. The base
// URL's path may follow the document's name, as the RFCs have it, or have stood in front.
func (p *Provider) document(r *http.Request) any {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, wellKnown), "/")
	whole := strings.TrimPrefix(r.URL.Path, wellKnown+name)
	for _, rest := range []string{strings.TrimPrefix(whole, p.basePath), whole} {
		switch {
		case name == resourceDocument && mcpPath().MatchString(rest):
			return p.resourceMetadata(rest + trailingSlash(r))
		case name == resourceDocument && whole == "":
			return p.resourceMetadata("/mcp")
		case name == "oauth-authorization-server" && rest == "":
			return p.serverMetadata()
		case name == "openid-configuration" && rest == "":
			return p.openIDMetadata()
		}
	}
	return nil
}

// resourceMetadata asks the database nothing, so it is the same for a slug that does not exist.
func (p *Provider) resourceMetadata(path string) metadata {
	return metadata{
		"resource":                 p.BaseURL + path,
		"resource_name":            "Switchboard",
		"authorization_servers":    []string{p.BaseURL},
		"bearer_methods_supported": []string{"header"},
	}
}

func (p *Provider) serverMetadata() metadata {
	return metadata{
		"issuer":                 p.BaseURL,
		"authorization_endpoint": p.BaseURL + AuthorizePath,
		"token_endpoint":         p.BaseURL + tokenPath,
		"registration_endpoint":  p.BaseURL + registerPath,
		"revocation_endpoint":    p.BaseURL + revokePath,
		"jwks_uri":               p.BaseURL + keysPath,

		"response_types_supported":                       responseTypes,
		"response_modes_supported":                       []string{"query"},
		"grant_types_supported":                          grantTypes,
		"code_challenge_methods_supported":               []string{"S256"},
		"token_endpoint_auth_methods_supported":          []string{public},
		"revocation_endpoint_auth_methods_supported":     []string{public},
		"client_id_metadata_document_supported":          true,
		"authorization_response_iss_parameter_supported": true,
	}
}

// openIDMetadata is the only form that MCP clients look for under a sub-path.
// There are no ID tokens and no keys, but the TypeScript client insists on these
// fields and on jwks_uri.
func (p *Provider) openIDMetadata() metadata {
	m := p.serverMetadata()
	m["subject_types_supported"] = []string{"public"}
	m["id_token_signing_alg_values_supported"] = []string{}
	return m
}
