package sink

import (
	"encoding/base64"
	"net/http"
	"strings"
	"unicode"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// CheckLogin refuses a login that the kind cannot use. Its refusals do not hold it.
func (k *Kind) CheckLogin(login string) error {
	switch {
	case login == "":
	case !k.TakesLogin:
		return fault.Invalid("login", "is only for apprise; %s takes a token as its secret", k.Name)
	// The user may be empty: Apprise allows a password alone.
	case !strings.Contains(login, ":") || len(login) > 1024 || strings.ContainsFunc(login, unicode.IsControl):
		return fault.Invalid("login", "must be USER:PASSWORD on one line, or :PASSWORD if there is no user")
	}
	return nil
}

func basicAuth(a Account) http.Header {
	if a.Login == "" {
		return http.Header{}
	}
	return http.Header{"Authorization": {"Basic " + base64.StdEncoding.EncodeToString([]byte(a.Login))}}
}
