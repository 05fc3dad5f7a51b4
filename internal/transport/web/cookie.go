package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

const (
	sessionCookie = "session"
	// returnCookie holds the page to go to after signing in with a link, which opens in a tab of its own.
	returnCookie = "return"
	returnLife   = time.Hour

	// Browsers drop a cookie of over 4 KiB, and an OAuth request can be longer, so
	// a value may go on in a second one. Proxies refuse a Cookie header of over 8 KiB.
	cookiePiece = 3600
	maxCookie   = 2 * cookiePiece
	restSuffix  = "_rest"
)

// cookieName differs for each server, because browsers share cookies between the ports of a host.
func (b *Board) cookieName(purpose string) string {
	return fmt.Sprintf("switchboard_%s_%.3x", purpose, sha256.Sum256([]byte(b.BaseURL)))
}

func (v *visit) cookie(purpose string) string {
	value, _ := url.QueryUnescape(v.cookiePiece(purpose) + v.cookiePiece(purpose+restSuffix))
	return value
}

func (v *visit) cookiePiece(purpose string) string {
	c, err := v.Cookie(v.board.cookieName(purpose))
	if err != nil {
		return ""
	}
	return c.Value
}

// setCookie removes the cookie if value is empty, or too long to keep.
func (v *visit) setCookie(purpose, value string, life time.Duration) {
	value = url.QueryEscape(value)
	if len(value) > maxCookie {
		value = ""
	}
	cut := min(len(value), cookiePiece)
	v.setCookiePiece(purpose, value[:cut], life)
	if rest := value[cut:]; rest != "" || v.cookiePiece(purpose+restSuffix) != "" {
		v.setCookiePiece(purpose+restSuffix, rest, life)
	}
}

// Lax lets a link in an alert arrive signed in.
func (v *visit) setCookiePiece(purpose, value string, life time.Duration) {
	c := &http.Cookie{
		Name: v.board.cookieName(purpose), Value: value, Path: cmp.Or(v.board.base.EscapedPath(), "/"), MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.board.base.Scheme == "https",
	}
	if value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(v.w, c)
}
