package sink

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// An Apprise server calls whatever its URLs say, from inside its own network
// and past our guard. So a stored URL may name only a service whose host is
// fixed, and only options that load nothing: "template" reads a local file or
// any URL. Everything else belongs in a configuration on the Apprise server.
var (
	appriseSchemes = strings.Fields("discord gchat line opsgenie pagerduty pbul pover prowl slack tgram twilio wxteams")
	appriseOptions = strings.Fields("expire footer format image overflow preview priority region retry silent sound thread to topic tts")
)

const (
	maxAppriseURLs = 8 << 10 // bytes
	appriseScheme  = `[A-Za-z0-9+.-]+://`
)

var (
	// Apprise starts a new URL at a scheme after a comma or white space.
	appriseNext = regexp.MustCompile(`[\s,]+(` + appriseScheme + `)`)
	// It undoes no escape in a scheme, so one must be spelled out.
	appriseStart = regexp.MustCompile(`^` + appriseScheme)
	// word is what a refusal may repeat. Anything longer or odder could be a token.
	word = regexp.MustCompile(`^[+:-]?[a-z][a-z0-9_]{0,15}$`)
)

// appriseURLs splits a list, and checks each URL against the allowlists.
func appriseURLs(list string) ([]string, error) {
	if len(list) > maxAppriseURLs {
		return nil, fault.Invalid("secret", "may be at most %d bytes", maxAppriseURLs)
	}
	urls := strings.Fields(appriseNext.ReplaceAllString(strings.Trim(list, ", \t\r\n"), " $1"))
	if len(urls) == 0 && list != "" {
		return nil, fault.Invalid("secret", "holds no Apprise URL")
	}
	for i, raw := range urls {
		// Our reading must not depend on when Apprise undoes escapes.
		plain, err := url.PathUnescape(raw)
		readable := err == nil && appriseStart.MatchString(raw) && !strings.Contains(plain, "%")
		// This comes first, so that a refusal names the key of "template=https://…".
		if err := checkAppriseURL(strings.ToLower(plain)); readable && err != nil {
			return nil, err
		}
		if !readable || strings.Count(plain, "://") != 1 {
			return nil, fault.Invalid("secret", "entry %d is not one Apprise URL; start each with its scheme, separate them with commas or spaces, and put no other URL inside one", i+1)
		}
	}
	return urls, nil
}

func checkAppriseURL(plain string) error {
	scheme, rest, _ := strings.Cut(plain, "://")
	if !slices.Contains(appriseSchemes, scheme) {
		return notAllowed("scheme", scheme, appriseSchemes)
	}
	_, query, _ := strings.Cut(rest, "?")
	for pair := range strings.FieldsFuncSeq(query, func(r rune) bool { return strings.ContainsRune("&;?#", r) }) {
		key, _, hasValue := strings.Cut(pair, "=")
		if !hasValue {
			return notAllowed("query key", "", appriseOptions)
		} else if !slices.Contains(appriseOptions, key) {
			return notAllowed("query key", key, appriseOptions)
		}
	}
	return nil
}

func notAllowed(what, name string, allowed []string) error {
	which := "a " + what
	if word.MatchString(name) {
		which = "the " + what + ` "` + name + `"`
	}
	return fault.InField(fault.ForbiddenScheme, "secret",
		"%s is not allowed in a stored Apprise URL; put it in a configuration on the Apprise server and use config_key, or use only: %s",
		which, strings.Join(allowed, ", "))
}
