package forge

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// remoteHook is a hook as both forges take and show it.
type remoteHook struct {
	ID int64 `json:"id,omitempty"`
	// Name is GitHub's word for the kind of hook, and Type is Gitea's.
	Name   string     `json:"name,omitempty"`
	Type   string     `json:"type,omitempty"`
	Active bool       `json:"active"`
	Events []string   `json:"events"`
	Config hookConfig `json:"config"`
}

type hookConfig struct {
	URL         string `json:"url"`
	ContentType string `json:"content_type"`
	Secret      string `json:"secret,omitempty"`
}

// hookList is the hooks of one repository or organization.
type hookList struct {
	*Client
	repo string
}

// call makes a request to the list, or to what is at rest beneath them.
func (p hookList) call(method, rest string, in, out any) Call {
	if strings.Contains(p.repo, "/") {
		return Call{Method: method, Path: "/repos/" + p.repo + "/hooks" + rest, In: in, Out: out, Needs: Permission{
			GitHub: "the permission Webhooks: read and write (classic: admin:repo_hook) as an admin of " + p.repo,
			Gitea:  "the scope write:repository as an admin of " + p.repo,
		}}
	}
	return Call{Method: method, Path: "/orgs/" + p.repo + "/hooks" + rest, In: in, Out: out, Needs: Permission{
		GitHub: "the organization permission Webhooks: read and write (classic: admin:org_hook) as an owner of the organization " + p.repo,
		Gitea:  "the scope write:organization as an owner of the organization " + p.repo,
	}}
}

// find returns the hooks that are the webhook's, the known one first. They are
// also told by their URL, since the answer that held an id may have been lost.
func (p hookList) find(ctx context.Context, h kept) (found []remoteHook, err error) {
	const maxPages = 40
	seen := map[int64]bool{}
	for page := 1; page <= maxPages; page++ {
		var hooks []remoteHook
		res, err := p.Do(ctx, p.call(http.MethodGet, fmt.Sprintf("?per_page=100&limit=50&page=%d", page), nil, &hooks))
		if err != nil {
			return nil, err
		}
		before := len(seen)
		for _, hook := range hooks {
			switch {
			case seen[hook.ID]:
			case hook.ID == h.hookID:
				found = slices.Insert(found, 0, hook)
			case strings.HasSuffix(hook.Config.URL, webhook.Path+h.webhookID):
				found = append(found, hook)
			}
			seen[hook.ID] = true
		}
		// Gitea does not always send a Link, so there only a page with nothing new is the end.
		if len(seen) == before || p.IsGitHub() && nextPage(res.Header) == nil {
			break
		}
	}
	return found, nil
}

func (p hookList) create(ctx context.Context, want remoteHook) (id int64, err error) {
	if p.IsGitHub() {
		want.Name = "web"
	} else {
		want.Type = "gitea"
	}
	var made remoteHook
	_, err = p.Do(ctx, p.call(http.MethodPost, "", want, &made))
	if err == nil && made.ID == 0 {
		err = fault.New(fault.Unavailable, "%s did not say which hook it made", p.label())
	}
	return made.ID, err
}

// put leaves one hook that is as wanted, in place of those found. Gitea ignores a
// secret in a change, so there a new secret takes a new hook. That is made before
// the old one goes: an event in between comes twice, and is not lost.
func (p hookList) put(ctx context.Context, found []remoteHook, want remoteHook, newSecret bool) (id int64, err error) {
	if len(found) == 0 || newSecret && !p.IsGitHub() {
		id, err = p.create(ctx, want)
	} else {
		id, found = found[0].ID, found[1:]
		_, err = p.Do(ctx, p.call(http.MethodPatch, fmt.Sprint("/", id), want, nil))
	}
	if err != nil {
		return 0, err
	}
	return id, p.remove(ctx, found)
}

func (p hookList) remove(ctx context.Context, hooks []remoteHook) error {
	for _, hook := range hooks {
		if _, err := p.Do(ctx, p.call(http.MethodDelete, fmt.Sprint("/", hook.ID), nil, nil)); err != nil {
			return err
		}
	}
	return nil
}
