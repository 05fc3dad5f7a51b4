package source

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// maxQuery is in bytes of JSON. The query comes with every todo, in lists too.
const maxQuery = 4 << 10

// parseQuery keeps as it was sent what cannot be unescaped, such as "95%".
func parseQuery(raw string) (f form) {
	unescape := func(s string) string {
		if plain, ok := unescapeField(s, ""); ok {
			return plain
		}
		return text.Clean(s)
	}
	for field := range strings.SplitSeq(raw, "&") {
		if field != "" && len(f.keys) < maxFormFields {
			key, value, _ := strings.Cut(field, "=")
			f.add(unescape(key), formValue{text: unescape(value)})
		}
	}
	return f
}

// keptQuery returns a query as a JSON object, or nil, and says what it left out.
func keptQuery(sent form) (object []byte, warnings []string) {
	var kept form
	var secret, tooLong []string
	for _, key := range sent.keys {
		for _, value := range sent.values[key] {
			switch {
			case secretValue(key):
			case secretName(key) || secretValue(value.text):
				secret = appendFew(secret, key)
			case kept.size+text.QuotedSize(key)+value.size()+len("{:[],}") > maxQuery:
				tooLong = appendFew(tooLong, key)
			default:
				kept.add(key, value)
			}
		}
	}
	if secret != nil {
		warnings = append(warnings, "left out of the query as credentials: "+strings.Join(secret, ", "))
	}
	if tooLong != nil {
		warnings = append(warnings, "left out of the query, which is kept up to 4 KiB: "+strings.Join(tooLong, ", "))
	}
	if kept.keys == nil {
		return nil, warnings
	}
	return kept.object(), warnings
}

// appendFew collects names for a message.
func appendFew(names []string, name string) []string {
	if len(names) == 5 {
		return names
	}
	return appendNew(names, text.Line(name, 40))
}

// queryTitle is for a delivery whose body gives none. With no body at all, the fields are what it says.
func queryTitle(query string, hasBody bool) string {
	if title := titleLine(membersOf(query, titleKeys...).first(titleKeys...)); title != "" || hasBody {
		return title
	}
	var fields []string
	eachMember(query, func(key string, value gjson.Result) {
		fields = append(fields, key+text.Prefixed("=", value.String()))
	})
	return titleLine(strings.Join(fields, " "))
}
