package web

import (
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/oauth"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// newEndpoint stands in the consent form for an endpoint that is yet to be vended.
const newEndpoint = "new"

// The request stays in the URL's query, and is checked again when the form is
// sent. Consent is no operation, because no API key should be able to give it.
func (b *Board) consentRoutes() {
	b.private("GET "+oauth.AuthorizePath, func(v *visit) error {
		r, err := b.Parts.OAuth.Read(v.Context(), v.Person.ID, v.URL.Query())
		if err != nil {
			return err
		}
		form := url.Values{"_endpoint": {newEndpoint}, "name": {r.Name}, "queues": {"inbox"}, "verbs": {access.Groups[0].Name}}
		return v.showConsent(r, form, nil)
	})
	b.private("POST "+oauth.AuthorizePath, func(v *visit) error {
		r, err := b.Parts.OAuth.Read(v.Context(), v.Person.ID, v.URL.Query())
		if err != nil {
			return err
		}
		if v.PostForm.Get("_decision") != "allow" || r.Refusal != nil {
			return v.redirect(b.Parts.OAuth.Deny(r))
		}
		location, err := v.allow(r)
		if err != nil {
			return v.showConsent(r, v.PostForm, fault.Public(b.Log, "consent", err))
		}
		return v.redirect(location)
	})
}

// allow shows a new endpoint's own token to nobody: the client gets its own.
func (v *visit) allow(r *oauth.Request) (location string, err error) {
	e := endpoint.Endpoint{ID: v.PostForm.Get("_endpoint")}
	if e.ID == newEndpoint && r.Slug == "" {
		if v.PostForm.Get("team") == "" { // the person's own
			v.PostForm.Del("team")
		}
		vended, err := v.runForm(v.board.ops["vend_endpoint"])
		if err != nil {
			return "", err
		}
		if err := json.Unmarshal(vended, &e); err != nil {
			return "", err
		}
	}
	return v.board.Parts.OAuth.Allow(v.Context(), r, e.ID)
}

// consent is the page's data. Form is what is filled in, so that a refusal loses none of it.
type consent struct {
	*oauth.Request
	Form    url.Values
	Problem *fault.Error
}

func (v *visit) showConsent(r *oauth.Request, form url.Values, problem *fault.Error) error {
	status := http.StatusOK
	if problem != nil {
		status = problem.Status()
	} else if r.Refusal != nil {
		status = http.StatusBadRequest
	}
	return v.show(status, page{Template: "consent", Title: "Allow access", Data: consent{r, form, problem}})
}

// OAuthClients is for the part oauth_clients.
func (v *visit) OAuthClients(slug string) ([]oauth.Grant, error) {
	list, err := call[oauth.GrantList](v, "list_oauth_clients", endpoint.Ref{Endpoint: slug})
	return list.Clients, err
}
