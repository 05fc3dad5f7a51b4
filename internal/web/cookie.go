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
	// returnCookie holds the page to go to after signing in.
	returnCookie = "return"
	returnLife   = time.Hour
)

// cookieName differs for each server, because browsers share cookies between the ports of a host.
func (b *Board) cookieName(purpose string) string {
	return fmt.Sprintf("switchboard_%s_%.3x", purpose, sha256.Sum256([]byte(b.BaseURL)))
}

func (v *visit) cookie(purpose string) string {
	c, err := v.Cookie(v.board.cookieName(purpose))
	if err != nil {
		return ""
	}
	value, _ := url.QueryUnescape(c.Value)
	return value
}

// setCookie removes the cookie if value is empty. Lax lets a link in an alert arrive signed in.
func (v *visit) setCookie(purpose, value string, life time.Duration) {
	c := &http.Cookie{
		Name: v.board.cookieName(purpose), Value: url.QueryEscape(value), Path: cmp.Or(v.board.base.EscapedPath(), "/"), MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteLaxMode, Secure: v.board.base.Scheme == "https",
	}
	if value == "" {
		c.MaxAge = -1
	}
	http.SetCookie(v.w, c)
}
