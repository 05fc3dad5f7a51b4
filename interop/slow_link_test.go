package interop

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
)

// The front answers these paths itself.
const (
	clickedPath  = "/test/clicked"
	callbackPath = "/test/callback"
)

// slowLink can keep each form and page waiting until its user has clicked twice more.
// That makes a link slow with no clock.
type slowLink struct {
	clicks atomic.Pointer[chan struct{}]
	posts  atomic.Int32
	// down makes it answer as a proxy does that has lost its route to the server.
	down atomic.Bool
}

func (l *slowLink) before(server http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if l.down.Load() {
			http.NotFound(w, r)
			return
		}
		if r.Method == http.MethodPost {
			l.posts.Add(1)
		}
		if clicks := l.clicks.Load(); clicks != nil && r.URL.Path == clickedPath {
			select {
			case *clicks <- struct{}{}:
			default:
			}
		} else if clicks != nil && (r.Method == http.MethodPost || strings.Contains(r.Header.Get("Accept"), "text/html")) {
			for range 2 {
				select {
				case <-*clicks:
				case <-r.Context().Done():
				}
			}
		}
		if strings.HasPrefix(r.URL.Path, "/test/") || r.URL.Path == "/favicon.ico" {
			_, _ = io.WriteString(w, "Thank you")
			return
		}
		server.ServeHTTP(w, r)
	})
}

// hammer presses a button again and again on a slow link, until another page is there.
// Its form must be sent once. The page's own script presses, since a browser takes no
// commands while it waits for a page.
func (b *tab) hammer(name string) {
	b.T.Helper()
	b.until(idle, `board.aim("button", %s)`, name)
	b.link.posts.Store(0)
	b.link.clicks.Store(new(make(chan struct{})))
	defer b.link.clicks.Store(nil)
	b.loads(func() {
		eval[int](b, `((button) => setInterval(() => (button.click(), fetch(%s).catch(() => {})), 20))(board.find("button", %s))`, clickedPath, name)
	})
	if sent := b.link.posts.Load(); sent != 1 {
		b.T.Errorf("%s sent its form %d times", name, sent)
	}
}
