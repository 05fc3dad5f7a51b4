package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"html/template"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync"
)

//go:embed templates assets
var files embed.FS

// page is what a handler has to show.
type page struct {
	// Template names a file in templates/, which defines "main". Files whose
	// names begin with "part_" are parsed with every page.
	Template string
	Title    string
	// Section is the entry of the navigation that the page is under. On such
	// a page, each element with data-live and an id is kept up to date.
	Section string
	// Data is of a type that the template knows.
	Data any
}

// view is what a template is given.
type view struct {
	*visit
	page
}

// With is the view with other data, for a part that needs the visit too.
func (w view) With(data any) view {
	w.Data = data
	return w
}

// parseTemplates leaves each page until it is first shown. It panics on a fault, which only a build can bring, since the files are embedded.
func (b *Board) parseTemplates() map[string]func() *template.Template {
	shared := template.Must(template.New("layout.html").Funcs(b.helpers()).ParseFS(files, "templates/layout.html", "templates/part_*.html"))
	names, _ := fs.Glob(files, "templates/*.html") // the pattern is well formed
	pages := map[string]func() *template.Template{}
	for _, name := range names {
		if shared.Lookup(path.Base(name)) == nil {
			pages[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValue(func() *template.Template {
				return template.Must(template.Must(shared.Clone()).ParseFS(files, name))
			})
		}
	}
	return pages
}

func (v *visit) render(p page) ([]byte, error) {
	if err := v.failed; err != nil {
		v.failed = nil // the page that reports it must render
		return nil, err
	}
	var html bytes.Buffer
	err := v.board.templates()[p.Template]().Execute(&html, view{v, p})
	return reveal(forgetful(html.Bytes())), err
}

// forgetful stops a browser from filling in forms after Back or a reload. It would go by
// the fields' places, and so tick other rows, or put old values beside new marks.
// Templates escape every < in a value, so only our own tags match.
func forgetful(page []byte) []byte {
	return bytes.ReplaceAll(page, []byte("<form "), []byte(`<form autocomplete="off" `))
}

func (v *visit) show(status int, p page) error {
	html, err := v.render(p)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = v.w.Write(html)
	return nil
}

// assetVersion changes with any asset, so that browsers may keep each for good.
var assetVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "assets/*")
	for _, name := range names {
		data, _ := files.ReadFile(name)
		sum.Write(data)
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
})

// Asset is the address of a file in assets/.
func (v *visit) Asset(name string) string {
	return v.Root() + "assets/" + name + "?v=" + assetVersion()
}

func serveAsset(v *visit) error {
	// During a rolling restart, a replica may be asked for another release's.
	if v.Query("v") == assetVersion() {
		v.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	http.ServeFileFS(v.w, v.Request, files, "assets/"+v.PathValue("name"))
	return nil
}
