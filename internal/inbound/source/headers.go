package source

import (
	"net/http"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/text"
)

const (
	maxKeptHeaders = 8 << 10 // bytes of JSON
	maxHeaderValue = 1 << 10 // bytes
)

// KeptHeaders returns the headers that are worth storing, as a JSON object of at
// most 8 KiB with sorted, lower-case names. Credentials are left out, and so is
// anything that may repeat the ingest URL. Long values are cut. If not all fit,
// those that Describe reads come first, and one that no longer fits is skipped.
func KeptHeaders(h http.Header) []byte {
	kept := make([]header, 0, 32)
	size := len("{}")
	for name, values := range h {
		lower, usual := usualNames[name]
		if !usual {
			lower = keptName(name)
		}
		if lower == "" {
			continue
		}
		value := text.Clean(strings.Join(values, ", "))
		if secretValue(value) {
			continue
		}
		value = text.Cut(value, maxHeaderValue)
		kept = append(kept, header{lower, value})
		size += len(lower) + len(value) + len(`"":"",`)
	}
	slices.SortFunc(kept, func(a, b header) int { return strings.Compare(a.name, b.name) })
	kept = slices.CompactFunc(kept, func(a, b header) bool { return a.name == b.name })

	object, whole := packHeaders(make([]byte, 0, min(size, maxKeptHeaders)), kept)
	if !whole {
		var read, others []header
		for _, header := range kept {
			if slices.Contains(describedHeaders, header.name) {
				read = append(read, header)
			} else {
				others = append(others, header)
			}
		}
		object, _ = packHeaders(object[:0], append(read, others...))
	}
	return object
}

type header struct{ name, value string }

// describedHeaders are all that any source's describe reads.
var describedHeaders = slices.Concat(strings.Fields(`idempotency-key webhook-id svix-id x-delivery-id
	x-github-event x-github-delivery x-gitea-event x-gitea-delivery x-forgejo-event x-forgejo-delivery x-gitlab-event
	linear-event linear-delivery sentry-hook-resource x-shopify-topic x-shopify-shop-domain x-shopify-webhook-id
	x-shopify-triggered-at shopify-topic shopify-action shopify-resource-id shopify-shop-domain shopify-webhook-id shopify-triggered-at`),
	strings.Fields(strings.ToLower(strings.Join(genericHeaders, " "))))

// packHeaders fills an empty buffer, and reports whether every header fitted.
func packHeaders(object []byte, headers []header) (packed []byte, whole bool) {
	object, whole = append(object, '{'), true
	for _, header := range headers {
		before := len(object)
		if before > 1 {
			object = append(object, ',')
		}
		object = append(appendQuoted(object, header.name), ':')
		object = appendQuoted(object, header.value)
		if len(object) >= maxKeptHeaders {
			object, whole = object[:before], false
		}
	}
	return append(object, '}'), whole
}

// keptName returns the name to store a header under, or "" to leave it out.
func keptName(name string) string {
	name = strings.ToLower(text.Clean(name))
	if secretName(name) || mayRepeatURL(name) || secretValue(name) {
		return ""
	}
	return name
}

// usualNames is keptName, worked out once for what nearly every delivery sends.
var usualNames = func() map[string]string {
	names := map[string]string{}
	for name := range strings.FieldsSeq(`Accept Accept-Encoding Content-Length Content-Type User-Agent
		X-Forwarded-For X-Forwarded-Host X-Forwarded-Proto Webhook-Id Webhook-Signature Webhook-Timestamp
		X-Github-Delivery X-Github-Event X-Github-Hook-Id X-Github-Hook-Installation-Target-Id
		X-Github-Hook-Installation-Target-Type X-Hub-Signature X-Hub-Signature-256`) {
		names[name] = keptName(name)
	}
	return names
}()
