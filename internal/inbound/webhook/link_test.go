package webhook

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func FuzzRepo(f *testing.F) {
	for _, repo := range []string{"acme", " /acme/api.git/ ", "acme/.github", "acme/..", "acme/...git", "..", "a/b/c", "a/b?c", "a/%2e", "a/b\n", "https://git.example/a/b"} {
		f.Add(repo)
	}
	f.Fuzz(func(t *testing.T, repo string) {
		l, err := Link{"hub", repo}.Clean()
		if err != nil {
			return
		}
		called := "/repos/" + l.Repo + "/hooks"
		if u, err := url.Parse(called); err != nil || u.Path != called || path.Clean(called) != called || strings.Count(l.Repo, "/") > 1 {
			t.Errorf("%q is taken as %q, which can lead elsewhere", repo, l.Repo)
		}
	})
}
