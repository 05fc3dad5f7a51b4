package forge

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
)

var live = regexp.MustCompile(`(?i)@[a-z0-9<]|<img|<!--`)

func FuzzFrame(f *testing.F) {
	for _, body := range []string{"Fine.", "@octocat @@a &#64;a &commat;a @&#97; @<b></b>a", "/lgtm\r/approve\u2028bors r+", "<!-- open", "```\nopen", "![](https://example.com/?a) <IMG src=x>",
		markStart + "td_1 00" + markEnd, "@\x00a", "===", "closes #1 \u212a  \na", "a\u200b "} {
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		words, err := frame(strings.ToValidUTF8(body, ""))
		if err != nil {
			return
		}
		var page strings.Builder
		p := place{"ow_1", 1, "7", 2}
		whole := p.mark("key", "td_1", words)
		_ = goldmark.Convert([]byte(words), &page)
		shown, framed := strings.CutPrefix(page.String(), "<p><strong>An agent wrote this,</strong> through Switchboard.</p>\n<blockquote>")
		quotation := strings.TrimPrefix(words, byline+"\n")
		if !framed || !utf8.ValidString(words) || live.MatchString(words) || strings.Contains(shown, "<img") || strings.Count(quotation, "\n") != strings.Count(quotation, "\n> ") {
			t.Errorf("%q is shown as %q", words, page.String())
		}
		if !p.made("key", whole) || p.made("another", whole) || p.made("key", whole+"!") || p.made("key", body) {
			t.Errorf("the mark of %q", whole)
		}
	})
}

func FuzzLocate(f *testing.F) {
	for _, subject := range []string{"github:Acme/api#7", "github:acme/..#7", "github:acme/api/../../b/c#7", "gitea:acme/api#7", "github:acme/api#7\n"} {
		f.Add(subject)
	}
	f.Fuzz(func(t *testing.T, subject string) {
		repo, number, err := locate(subject, "github", "acme")
		if err != nil {
			return
		}
		path := repo + "/issues/" + number
		if u, err := url.Parse(path); err != nil || u.JoinPath().Path != path || !strings.HasPrefix(strings.ToLower(path), "/repos/acme/") || strings.Count(path, "/") != 5 {
			t.Errorf("%q leads to %q", subject, path)
		}
	})
}
