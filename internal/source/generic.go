package source

import (
	"cmp"
	"net/http"
)

// generic takes deliveries from anything that can POST. It knows the forges'
// headers so that one pointed at it still has its repeats merged.
var generic = Source{
	Name:   "generic",
	Label:  "Any sender",
	Advice: "Have the sender POST to the URL, and keep the URL private: it is the only secret.",
	events: anyEventNames,
	describe: func(h http.Header, payload string) Facts {
		kind, title := summarize(payload)
		return Facts{
			DeliveryID: firstHeader(h, "Idempotency-Key", "X-Delivery-Id", "Webhook-Id",
				"X-Github-Delivery", "X-Gitea-Delivery", "X-Forgejo-Delivery"),
			Kind:  cmp.Or(firstHeader(h, "X-Github-Event", "X-Gitea-Event", "X-Forgejo-Event", "X-Gitlab-Event"), kind),
			Title: title,
		}
	},
}

func firstHeader(h http.Header, names ...string) string {
	for _, name := range names {
		if value := h.Get(name); value != "" {
			return value
		}
	}
	return ""
}
