package source

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// urlTokenPrefix starts the secret part of every ingest URL.
const urlTokenPrefix = "sbw_"

// credentialHints mark a header or a query's field as a credential wherever they occur in its name.
var credentialHints = []string{
	"auth", "cookie", "signature", "hmac", "token", "key", "secret", "passw", "passphrase",
	"jwt", "credential", "session", "assertion", "oidc", "bearer",
}

// withoutHarmless takes out of a name the words that hold a hint and mean no credential. Any
// other key counts as one, since a rule that cannot be saved does less harm than a leak.
var withoutHarmless = func() *strings.Replacer {
	pairs := []string{"authori", "auth", "author", "-", "keyword", "-", "idempotency-token", "-"}
	for of := range strings.FieldsSeq("idempotency event partition issue group dedup deduplication alert incident object cache") {
		pairs = append(pairs, of+"-key", "-", of+"_key", "-", of+".key", "-", of+"key", "-")
	}
	return strings.NewReplacer(pairs...)
}()

// hump is where a word starts inside a name such as userPass.
var hump = regexp.MustCompile(`([a-z])([A-Z])`)

func secretName(sent string) bool {
	name := strings.ToLower(sent)
	words := name
	if name != sent {
		words = strings.ToLower(hump.ReplaceAllString(sent, "$1-$2"))
	}
	hinted := func(name string) bool {
		return slices.ContainsFunc(credentialHints, func(hint string) bool { return strings.Contains(name, hint) })
	}
	return hinted(name) && hinted(withoutHarmless.Replace(name)) || hasPart(words, "sig", "sign", "pass", "pw", "pwd", "otp")
}

// mayRepeatURL knows the headers in which proxies pass on the request's URL, with its query.
func mayRepeatURL(name string) bool {
	return hasPart(name, "uri", "url", "path", "query", "referer", "referrer")
}

// hasPart is for words that are short enough to occur inside harmless ones.
func hasPart(name string, words ...string) bool {
	for part := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune("-_.[]", r) }) {
		if slices.Contains(words, part) {
			return true
		}
	}
	return false
}

func secretValue(value string) bool {
	return strings.Contains(value, urlTokenPrefix) || strings.Contains(value, "sbw%5") || // an escaped underscore
		strings.HasPrefix(value, "Bearer ") || strings.HasPrefix(value, "bearer ") || strings.HasPrefix(value, "Basic ") || secretURL(value)
}

// secretURL reports whether value is a URL with a login, or with a credential's name in its query.
func secretURL(value string) bool {
	if !strings.Contains(value, "://") {
		return false
	}
	u, err := url.Parse(value)
	if err != nil {
		return false
	}
	_, hasPassword := u.User.Password()
	return hasPassword || slices.ContainsFunc(parseQuery(u.RawQuery).keys, secretName)
}

// CheckRead says why an expression would never find this name in .headers or
// .query, which is what in names. With no name, it is about all of that.
func (s *Source) CheckRead(in, name string) error {
	switch {
	case in == "query" && !s.SecretInURL():
		return fmt.Errorf("a %s webhook keeps no query, since no signature covers it; read the payload or a header", s.Name)
	case name == "":
	case in == "query" && secretName(name):
		return fmt.Errorf("the query's %.60q is taken for a credential and is not kept, so it is always null; have the sender use another name", name)
	case in == "headers" && (keptName(name) == "" || strings.EqualFold(name, s.proofHeader)):
		return fmt.Errorf("the header %.60q may hold a credential and is not kept, so it is always null; read the payload or another header", name)
	}
	return nil
}
