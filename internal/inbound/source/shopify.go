package source

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/text"
)

var shopify = Source{
	Name:        "shopify",
	Label:       "Shopify",
	Retries:     4 * time.Hour,
	Advice:      "In Settings > Notifications > Webhooks, create a JSON webhook with the URL, then give this webhook the key shown below the list, or an app's client secret.",
	KindHeader:  "X-Shopify-Topic",
	Dictates:    true,
	events:      eventNames{example: "orders/create", marks: "/"},
	checkSecret: checkLiteralSecret,
	verify:      verifyShopify,
	describe:    describeShopify,
	// An order's only link opens it for anyone, and its other fields are personal.
	excerpt: excerptAt("note"),
	Brief:   shopifyBrief,
}

// shopifyBrief names a customer only by id, and has no link that opens an order.
var shopifyBrief = brief.NewShape(
	"id order_id name title handle note note_attributes body_html tags status financial_status fulfillment_status cancel_reason test",
	"total_price currency customer.id tracking_company tracking_number inventory_item_id location_id available",
	"topic action handle fields_changed query_variables data", // of Events, whose data is what the subscription's own query asks for
	paths("line_items.#", "id title sku quantity price"),
	paths("variants.#", "id title sku price inventory_quantity"),
	paths("refund_line_items.#", "line_item_id quantity"),
)

// shopifyHeader reads a header by either of its names: Shopify's Events have no X- in front.
func shopifyHeader(h http.Header, name string) string {
	return firstHeader(h, "X-Shopify-"+name, "Shopify-"+name)
}

func verifyShopify(h http.Header, secret string, _ time.Time, body []byte) error {
	header := signatureHeader{name: "X-Shopify-Hmac-Sha256", base64: true}
	if h.Get("Shopify-Hmac-Sha256") != "" {
		header.name = "Shopify-Hmac-Sha256"
	}
	return header.check(h, secret, "", body)
}

// describeShopify reads a webhook, whose topic is such as products/update, or one of
// the Events, whose topic is Product and whose action comes apart from that.
func describeShopify(h http.Header, payload string) Facts {
	m := membersOf(payload, "id", "order_id", "name", "title", "total_price", "currency", "updated_at", "topic", "action", "data")
	topic, shop, id := shopifyHeader(h, "Topic"), shopifyHeader(h, "Shop-Domain"), m.first("id")
	if topic == "" && m["data"].IsObject() {
		topic = m.first("topic")
	}
	resource, action, isWebhook := strings.Cut(topic, "/")
	if !isWebhook && topic != "" {
		resource, action = text.LowerASCII(topic)+"s", cmp.Or(shopifyHeader(h, "Action"), m.first("action"))
		id = lastPart(shopifyHeader(h, "Resource-Id"), '/')
	}
	f := Facts{DeliveryID: shopifyHeader(h, "Webhook-Id"), Kind: topic, Action: action}
	f.At = timeOf(cmp.Or(shopifyHeader(h, "Triggered-At"), m.first("updated_at")))
	if order := m.first("order_id"); order != "" { // refunds and fulfilments belong to their order
		f.Subject = subjectOf("shopify", shop, "/orders/", order)
	} else {
		f.Subject = subjectOf("shopify", shop, "/", resource, "/", id)
	}
	if topic == "" {
		return f
	}
	// Shopify's pages also write a topic as PRODUCTS_UPDATE, and a filter takes each spelling.
	for _, name := range []string{resource, strings.TrimSuffix(resource, "s")} {
		f.otherKinds = append(f.otherKinds, name, name+"/"+action, name+"_"+action)
	}
	if !isWebhook {
		topic += text.Prefixed(" ", action)
	}
	total := text.Prefixed(", ", m.first("total_price"))
	if total != "" {
		total += " " + m.first("currency")
	}
	f.Title = headline(topic, shop, cmp.Or(m.first("name", "title", "data.*.name", "data.*.title"), id, m.first("data.*.id"))+total)
	return f
}
