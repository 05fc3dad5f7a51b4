package oauth

import (
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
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
	if !mcpPath.MatchString(path) {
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

// document returns what is served at a path under wellKnown, or nil. The base
// URL's path may follow the document's name, as the RFCs have it, or have stood in front.
func (p *Provider) document(r *http.Request) any {
	name, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, wellKnown), "/")
	whole := strings.TrimPrefix(r.URL.Path, wellKnown+name)
	for _, rest := range []string{strings.TrimPrefix(whole, p.basePath), whole} {
		switch {
		case name == resourceDocument && mcpPath.MatchString(rest):
			return p.resourceMetadata(rest + trailingSlash(r))
		case name == resourceDocument && whole == "":
			return p.resourceMetadata("/mcp")
		case name == "oauth-authorization-server" && rest == "":
			return p.serverMetadata()
		case name == "openid-configuration" && rest == "":
			return openIDMetadata{p.serverMetadata(), []string{"public"}, []string{}}
		}
	}
	return nil
}

// resourceMetadata asks the database nothing, so it is the same for a slug that does not exist.
func (p *Provider) resourceMetadata(path string) oauthex.ProtectedResourceMetadata {
	return oauthex.ProtectedResourceMetadata{
		Resource: p.BaseURL + path, ResourceName: "Switchboard", AuthorizationServers: []string{p.BaseURL}, BearerMethodsSupported: []string{"header"},
	}
}

func (p *Provider) serverMetadata() oauthex.AuthServerMeta {
	return oauthex.AuthServerMeta{
		Issuer:                p.BaseURL,
		AuthorizationEndpoint: p.BaseURL + AuthorizePath,
		TokenEndpoint:         p.BaseURL + tokenPath,
		RegistrationEndpoint:  p.BaseURL + registerPath,
		RevocationEndpoint:    p.BaseURL + revokePath,
		JWKSURI:               p.BaseURL + keysPath,

		ResponseTypesSupported:                     responseTypes,
		ResponseModesSupported:                     []string{"query"},
		GrantTypesSupported:                        grantTypes,
		CodeChallengeMethodsSupported:              []string{"S256"},
		TokenEndpointAuthMethodsSupported:          []string{public},
		RevocationEndpointAuthMethodsSupported:     []string{public},
		ClientIDMetadataDocumentSupported:          true,
		AuthorizationResponseIssParameterSupported: true,
	}
}

// openIDMetadata is the only form that MCP clients look for under a sub-path.
// There are no ID tokens and no keys, but the TypeScript client insists on these
// fields and on jwks_uri.
type openIDMetadata struct {
	oauthex.AuthServerMeta
	SubjectTypes []string `json:"subject_types_supported"`
	Algorithms   []string `json:"id_token_signing_alg_values_supported"`
}
