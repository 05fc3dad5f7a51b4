package sink

import (
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// GitHub and Gitea are kinds of connection for webhooks. They send no messages.
var (
	GitHub = forge("github", githubAPI, "/user")
	// Gitea's version needs no scope, and is still refused to a bad token.
	Gitea = forge("gitea", giteaAPI, "/version")
)

func forge(name string, api func(string) string, probePath string) Kind {
	return Kind{
		Name: name, API: api, CheckAccount: checkForgeAccount, probeOK: []int{http.StatusOK},
		probe: func(a Account) egress.Request {
			return egress.Request{Method: http.MethodGet, URL: api(a.BaseURL) + probePath, Header: ForgeHeader(a)}
		},
		advice: map[int]string{
			http.StatusUnauthorized: "The token is wrong or has expired. Make a new one, and give it to: switchboard connection rotate",
			http.StatusNotFound:     "No API answers there. Give the address of the forge's front page, without a repository.",
		},
	}
}

// ForgeHeader carries the account's token in the form that every forge takes.
func ForgeHeader(a Account) http.Header {
	return http.Header{"Authorization": {"Bearer " + strings.TrimSpace(a.Secret)}}
}

func checkForgeAccount(a Account) error {
	token := strings.TrimSpace(a.Secret)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return fault.Invalid("secret", "must be an access token of the forge, and nothing else")
	}
	return nil
}

// githubAPI knows that GitHub's own clouds have a host for the API, and Enterprise Server a path.
func githubAPI(baseURL string) string {
	u, err := url.Parse(baseURL)
	if err != nil {
		return baseURL
	}
	site := strings.TrimPrefix(strings.TrimPrefix(strings.ToLower(u.Hostname()), "www."), "api.")
	if site == "github.com" || strings.HasSuffix(site, ".ghe.com") {
		return "https://api." + site
	}
	return strings.TrimSuffix(baseURL, "/api/v3") + "/api/v3"
}

func giteaAPI(baseURL string) string { return strings.TrimSuffix(baseURL, "/api/v1") + "/api/v1" }
