package output

import (
	"bytes"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// shortestSecret spares values such as "true", which would be masked all over the output.
const shortestSecret = 6

var (
	secretName = regexp.MustCompile(`(?i)(KEYS?|TOKEN|SECRETS?|PASSWORDS?|PASSWD|PASSPHRASE|CREDENTIALS?|COOKIE|(^|_)(PASS|PAT|AUTH|AUTHORIZATION|DSN|WEBHOOK|HEADERS)|_PWD)(_|\d*$)`)
	// placeName is for a variable that only says where a secret is.
	placeName = regexp.MustCompile(`(?i)_(FILE|PATH|DIR|SOCK)$`)
	// urlPassword finds one as it is written, which url.Parse would refuse or spell in another way.
	urlPassword = regexp.MustCompile(`://[^\s/:]*:([^\s/]+)@`)
)

// Secrets is the texts to mask.
type Secrets [][]byte

// SecretsIn returns the values of the variables whose names look secret, and the
// password of any that holds a URL. Each is also there as it stands in a JSON string.
func SecretsIn(env []string) (secrets Secrets) {
	add := func(value string) {
		quoted, _ := json.Marshal(value) // a string always encodes
		line, _ := text.JSONLine(value)  // which leaves <, > and & alone
		for _, form := range [][]byte{[]byte(value), quoted[1 : len(quoted)-1], line[1 : len(line)-2]} {
			if len(value) >= shortestSecret && !slices.ContainsFunc(secrets, func(s []byte) bool { return bytes.Equal(s, form) }) {
				secrets = append(secrets, form)
			}
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
			decoded, _ := url.PathUnescape(match[1]) // it is empty if a % stands for itself
			add(match[1])
			add(decoded)
		}
		if secretName.MatchString(name) && !placeName.MatchString(name) {
			for line := range strings.Lines(value) { // a key of several lines may be printed in pieces
				add(strings.TrimSpace(line))
			}
		}
	}
	return secrets
}

// Mask returns a whole text with the secrets masked.
func (s Secrets) Mask(whole string) string {
	var masked strings.Builder
	m := s.Masker(&masked)
	_, _ = m.Write([]byte(whole))
	m.Flush()
	return masked.String()
}
