package oauth

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const (
	// AuthorizePath is the consent page, which the board serves.
	AuthorizePath = "/oauth/authorize"
	registerPath  = "/oauth/register"
	tokenPath     = "/oauth/token"
	revokePath    = "/oauth/revoke"
	keysPath      = "/oauth/jwks"

	maxBody   = 16 << 10
	outcomeOK = "ok"
)

// Serves reports whether a path, without the base URL's, is the Provider's.
func Serves(path string) bool {
	return strings.HasPrefix(path, wellKnown) || slices.Contains([]string{registerPath, tokenPath, revokePath, keysPath}, path)
}

// CrossOrigin lets any web page read the answer, and reports whether it has
// answered a preflight. It is for routes that take no cookie.
func CrossOrigin(w http.ResponseWriter, r *http.Request) (answered bool) {
	h := w.Header()
	h.Set("Access-Control-Allow-Origin", "*")
	h.Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	if r.Method != http.MethodOptions || r.Header.Get("Access-Control-Request-Method") == "" {
		return false
	}
	h.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	h.Set("Access-Control-Allow-Headers", "Authorization, *") // the wildcard leaves that one out
	h.Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (p *Provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if CrossOrigin(w, r) {
		return
	}
	w.Header().Set("Cache-Control", "no-store")
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	switch path := r.URL.Path; {
	case path == keysPath || strings.HasPrefix(path, wellKnown):
		p.serveDocument(w, r)
	case r.Method != http.MethodPost:
		fault.WrongMethod(w, http.MethodPost)
	case path == registerPath:
		registered, err := p.register(r)
		p.reply(w, "register", outcomeOK, http.StatusCreated, registered, err)
	case path == revokePath:
		params, err := readForm(r)
		if err == nil {
			err = p.revoke(r.Context(), params)
		}
		p.reply(w, "revoke", outcomeOK, http.StatusOK, struct{}{}, err)
	default:
		p.serveToken(w, r)
	}
}

func (p *Provider) serveDocument(w http.ResponseWriter, r *http.Request) {
	var document any = json.RawMessage(`{"keys":[]}`)
	if r.URL.Path != keysPath {
		document = p.document(r)
	}
	switch {
	case document == nil:
		fault.Missing("document").Write(w)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		fault.WrongMethod(w, http.MethodGet)
	default:
		writeJSON(w, http.StatusOK, document)
	}
}

func (p *Provider) serveToken(w http.ResponseWriter, r *http.Request) {
	var issued *tokens
	step, outcome := "exchange", outcomeOK
	params, err := readForm(r)
	switch {
	case err != nil:
	case params.Get("grant_type") == "authorization_code":
		issued, err = p.exchange(r.Context(), params)
	case params.Get("grant_type") == "refresh_token":
		step = "refresh"
		issued, err = p.refresh(r.Context(), params)
	default:
		err = &Refusal{unsupportedGrant, "send a form whose grant_type is authorization_code or refresh_token"}
	}
	if err == nil && issued.repeated {
		outcome = "repeated"
	}
	p.reply(w, step, outcome, http.StatusOK, issued, err)
}

// readForm passes over the URL's query, where a secret would end up in logs.
func readForm(r *http.Request) (url.Values, error) {
	if r.ParseForm() != nil {
		return nil, &Refusal{invalidRequest, "send a form of at most 16 KiB"}
	}
	if refused := checkSingle(r.PostForm); refused != nil {
		return nil, refused
	}
	// Some libraries name even a client without a secret in this header.
	if user, _, ok := r.BasicAuth(); ok && !r.PostForm.Has("client_id") {
		clientID, _ := url.QueryUnescape(user) // what is broken is empty, and refused
		r.PostForm.Set("client_id", clientID)
	}
	return r.PostForm, nil
}

// reply answers with the result, or with err if there is one, and counts the step.
func (p *Provider) reply(w http.ResponseWriter, step, outcome string, status int, result any, err error) {
	if refused, ok := errors.AsType[*Refusal](err); ok {
		status, result, outcome = http.StatusBadRequest, refused, refused.Code
		if refused == errReused {
			outcome = "reused"
		}
	} else if err != nil {
		// A client keeps its tokens after this code, and tries again.
		failure := fault.Public(p.Log, "oauth", err)
		outcome = "server_error"
		status, result = failure.Status(), &Refusal{outcome, failure.Message}
	}
	p.steps.WithLabelValues(step, outcome).Inc()
	writeJSON(w, status, result)
}

func writeJSON(w http.ResponseWriter, status int, v any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(v)
}
