package source

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/platform/text"
)

var shopify = Source{
	Name:        "shopify",
	Label:       "Shopify",
	Advice:      "In Settings > Notifications > Webhooks, create a JSON webhook with the URL, then give this webhook the key shown below the list, or an app's client secret.",
	KindHeader:  "X-Shopify-Topic",
	Dictates:    true,
	events:      eventNames{example: "orders/create", marks: "/", meant: map[string]string{"order": "orders", "product": "products"}},
	checkSecret: checkLiteralSecret,
	verify:      signatureHeader{name: "X-Shopify-Hmac-Sha256", base64: true}.verify,
	describe:    describeShopify,
	// An order's only link opens it for anyone, and its other fields are personal.
	excerpt: excerptAt("note"),
	Brief:   shopifyBrief,
}

// shopifyBrief names a customer only by id, and has no link that opens an order.
var shopifyBrief = brief.NewShape(
	"id order_id name title handle note note_attributes body_html tags status financial_status fulfillment_status cancel_reason test",
	"total_price currency customer.id tracking_company tracking_number inventory_item_id location_id available",
	paths("line_items.#", "id title sku quantity price"),
	paths("variants.#", "id title sku price inventory_quantity"),
	paths("refund_line_items.#", "line_item_id quantity"),
)

func describeShopify(h http.Header, payload string) Facts {
	m := membersOf(payload, "id", "order_id", "name", "title", "total_price", "currency", "updated_at")
	topic, shop := h.Get("X-Shopify-Topic"), h.Get("X-Shopify-Shop-Domain")
	resource, action, _ := strings.Cut(topic, "/")
	f := Facts{DeliveryID: h.Get("X-Shopify-Webhook-Id"), Kind: topic, Action: action}
	f.At = timeOf(cmp.Or(h.Get("X-Shopify-Triggered-At"), m.first("updated_at")))
	if order := m.first("order_id"); order != "" { // refunds and fulfilments belong to their order
		f.Subject = subjectOf("shopify", shop, "/orders/", order)
	} else {
		f.Subject = subjectOf("shopify", shop, "/", resource, "/", m.first("id"))
	}
	if topic != "" {
		total := text.Prefixed(", ", m.first("total_price"))
		if total != "" {
			total += " " + m.first("currency")
		}
		f.Title = headline(topic, shop, m.first("name", "title", "id")+total)
	}
	return f
}
