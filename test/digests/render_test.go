package digests_test

import (
	"bytes"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markup "github.com/yuin/goldmark/renderer/html"
)

func TestATitleStaysText(t *testing.T) {
	titles := []string{
		"**bold** _slanted_ ~~struck~~ # heading", "[click](https://evil.example) ![pixel](https://evil.example/p.png)",
		`<script>alert(1)</script><img src="https://evil.example">`, "https://evil.example www.evil.example a@evil.example", "<https://evil.example> &lt; <!--",
		"`", "` [out](https://evil.example) `` *of the span*", "``` go", `ends in \`, "two\n\n# lines | a | b |\r- [ ] task",
	}
	each(t, func(t *testing.T, r *rig) {
		r.do("PATCH /endpoints/"+r.endpoint.Slug, J{"queues": []string{"a__b__", "www.evil.example"}})
		for i, title := range titles {
			r.kill([]string{"a__b__", "www.evil.example"}[i%2], title)
		}
		preview := r.preview()
		var rendered bytes.Buffer
		gfm := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markup.WithUnsafe()))
		if err := gfm.Convert([]byte(preview.Str("markdown")), &rendered); err != nil {
			t.Fatal(err)
		}
		ours := regexp.MustCompile(`</?(h1|h2|p|ul|li|strong|code)>|<a href="` + board + `/[^"]*">Open</a>`)
		omits(t, ours.ReplaceAllString(rendered.String(), ""), "<")
		for _, title := range titles {
			line := strings.Join(strings.Fields(title), " ")
			says(t, html.UnescapeString(rendered.String()), "<li><code>"+line+"</code> <a ")
			says(t, preview.Str("text"), "\n• “"+line+"” "+board)
		}
		says(t, rendered.String(), "<strong>a__b__</strong>", "<strong>www.evil.example</strong>")

		r.next()
		call := r.phone.Nth(1).Has(J{"markdown": nil, "click": board + "/"})
		equal(t, "ntfy's switch for Markdown", call.Header.Get("X-Markdown")+call.Header.Get("Markdown"), "")
	})
}

func TestALongDigestFitsNtfyWithWhatNeedsAttentionFirst(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var queues []string
		for i := range 32 {
			queues = append(queues, fmt.Sprintf("%s%02d", strings.Repeat("q", 62), i))
		}
		r.do("PATCH /endpoints/"+r.endpoint.Slug, J{"queues": queues})
		troubled := queues[20:]
		for _, queue := range troubled {
			r.kill(queue, strings.Repeat("🔥", 3000))
		}
		text := r.next()
		if len(text) > 4096 {
			t.Errorf("the message has %d bytes", len(text))
		}
		says(t, text, "12 need attention\n"+strings.Join(troubled, ": 1 dead letter · 0 pending · 0 claimed\n"), "🔥…” "+board, "more lines.\n", "\nBoard: "+board+"/")
		omits(t, text, "quiet", "\uFFFD")

		r.cairn()
		for _, queue := range troubled {
			r.kill(queue, "Again")
		}
		says(t, r.next(), "12 need attention\n"+troubled[0], "…and 4 more.\nFull digest: "+artifactLink)
	})
}
