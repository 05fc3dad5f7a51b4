package oauth

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	clientPrefix = "client_"
	// clientRow binds a sealed client id to this use, so that no other sealed value opens as one.
	clientRow    = "oauth client"
	maxName      = 60
	maxRedirects = 20
	fetchTimeout = 5 * time.Second
	// public is the one way in which clients authenticate: they don't. Anyone can
	// register, so a secret would prove nothing that PKCE does not.
	public = "none"
)

// client is all that is known of one. A registered client's id is this, sealed.
type client struct {
	// Name is a stranger's text.
	Name      string   `json:"n"`
	Redirects []string `json:"r"`
	// Publisher is the host of its metadata document, if it has one.
	Publisher string `json:"-"`
}

// description is what is read of a registration or a metadata document.
type description struct {
	ClientID     string   `json:"client_id"`
	Name         string   `json:"client_name"`
	RedirectURIs []string `json:"redirect_uris"`
	AuthMethod   string   `json:"token_endpoint_auth_method"`
	// AuthMethods are all that it can use, of which AuthMethod is only its first choice.
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
}

// read refuses a name that is given twice, where encoding/json would keep the last value.
func (d *description) read(body []byte) error {
	return jsonv2.Unmarshal(body, d, jsontext.AllowInvalidUTF8(true))
}

// client leaves out the redirect URIs that are not allowed.
func (d description) client() client {
	c := client{Name: cmp.Or(text.Line(d.Name, maxName), "Unnamed client")}
	for _, uri := range d.RedirectURIs {
		if r, ok := parseRedirect(uri); ok {
			c.Redirects = append(c.Redirects, r.key())
		}
	}
	return c
}

// register answers RFC 7591 and stores nothing, since anyone may call it.
func (p *Provider) register(r *http.Request) (metadata, error) {
	var d description
	if body, err := io.ReadAll(r.Body); err != nil || d.read(body) != nil {
		return nil, &Refusal{invalidMetadata, "send a JSON object of at most 16 KiB, with redirect_uris and client_name, and no name twice"}
	}
	c := d.client()
	switch n := len(d.RedirectURIs); {
	case n == 0 || n > maxRedirects:
		return nil, &Refusal{invalidRedirect, "give from 1 to 20 redirect_uris"}
	case n != len(c.Redirects):
		return nil, &Refusal{invalidRedirect, redirectRule}
	}
	return metadata{
		"client_id":                  clientPrefix + p.Box.SealJSON(clientRow, c),
		"client_id_issued_at":        p.Clock.Now().Unix(),
		"client_name":                c.Name,
		"redirect_uris":              d.RedirectURIs,
		"token_endpoint_auth_method": public,
		"grant_types":                grantTypes,
		"response_types":             responseTypes,
	}, nil
}

// identify finds a client for a person who is signed in.
func (p *Provider) identify(ctx context.Context, personID, clientID string) (c client, err error) {
	if strings.HasPrefix(clientID, "https://") {
		return p.fetch(ctx, personID, clientID)
	}
	if !p.Box.OpenJSON(clientRow, strings.TrimPrefix(clientID, clientPrefix), &c) {
		return c, fault.New(fault.InvalidArgument, "this client is not registered here; remove this server from the client, and add it again")
	}
	return c, nil
}

// fetch reads a client ID metadata document. It is not cached: a consent needs it
// twice, and nothing after that does.
func (p *Provider) fetch(ctx context.Context, personID, clientID string) (client, error) {
	u, ok := parsePlain(clientID)
	if !ok || len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return client{}, unusable("must be at an https:// URL with a path, and with no user, fragment or dot segment")
	}
	if p.fetches.Take(personID, p.Clock.Now()) != nil {
		return client{}, fault.New(fault.RateLimited, "too many clients asked at once; reload this page in a few seconds")
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	answer, err := p.Client.Do(ctx, egress.Request{Method: http.MethodGet, URL: clientID, Header: http.Header{"Accept": {"application/json"}}})
	var d description
	switch {
	case err != nil:
		return client{}, unusable("could not be fetched (" + err.Error() + "); it must be at a public https:// address")
	case answer.Status != http.StatusOK:
		return client{}, unusable("is not served at its URL; redirects are not followed")
	case len(answer.Body) > maxBody || d.read(answer.Body) != nil:
		return client{}, unusable("is not a JSON object of at most 16 KiB, with no name twice")
	case d.ClientID != clientID:
		return client{}, unusable("has another client_id than its own URL")
	case cmp.Or(d.AuthMethod, public) != public && !slices.Contains(d.AuthMethods, public):
		return client{}, unusable("asks for a token_endpoint_auth_method other than none, and does not list none in token_endpoint_auth_methods_supported")
	}
	c := d.client()
	c.Publisher = strings.ToLower(u.Host)
	return c, nil
}

func unusable(why string) error {
	return fault.New(fault.InvalidArgument, "this client's metadata document %s", why)
}
