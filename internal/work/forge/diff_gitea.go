package forge

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Gitea's API has a diff for a pull request's present head and for a single commit, but none
// between two commits. So the diff is made here, of the trees and the files that differ.

func (it *item) get(ctx context.Context, path string, out any) (size int, err error) {
	res, err := it.Do(ctx, Call{Method: http.MethodGet, Path: it.repo + path, Needs: toReadCode, Out: out})
	if res.Cut {
		return 0, errLargeDiff
	}
	return len(res.Body), err
}

func (it *item) giteaDiff(ctx context.Context) (whole []byte, err error) {
	base, err := it.forkPoint(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := it.changes(ctx, nil, "", base, it.head)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		patch, err := it.patch(ctx, c)
		if err != nil {
			return nil, err
		}
		if len(whole)+len(patch) > maxDiff {
			return nil, errLargeDiff
		}
		whole = append(whole, patch...)
	}
	return whole, nil
}

// commit has only what is needed to walk a history.
type commit struct {
	SHA     string
	Parents []struct{ SHA string }
}

// ahead returns the commits that head has and base lacks.
func (it *item) ahead(ctx context.Context, base, head string) ([]commit, error) {
	var found struct{ Commits []commit }
	_, err := it.get(ctx, "/compare/"+url.PathEscape(base)+"..."+url.PathEscape(head)+"?files=false&verification=false", &found)
	return found.Commits, err
}

// forkPoint returns the newest commit that both branches have. A delivery's own merge_base is
// from before the push that it tells of, so it serves only once the base holds the whole head.
func (it *item) forkPoint(ctx context.Context) (newest string, err error) {
	commits, err := it.ahead(ctx, it.base, it.head)
	if err != nil {
		return "", err
	}
	seen := map[string]bool{}
	for _, c := range commits {
		seen[c.SHA] = true
	}
	for _, c := range commits {
		for _, parent := range c.Parents {
			if seen[parent.SHA] {
				continue
			}
			seen[parent.SHA] = true
			var beyond []commit
			if newest != "" {
				if beyond, err = it.ahead(ctx, parent.SHA, newest); err != nil {
					return "", err
				}
			}
			if len(beyond) == 0 {
				newest = parent.SHA
			}
		}
	}
	if newest = cmp.Or(newest, it.mergeBase); !objectID.MatchString(newest) {
		return "", fault.New(fault.Conflict, "the pull request has no commit in common with its base")
	}
	return newest, nil
}
