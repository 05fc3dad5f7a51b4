package hook

import (
	"encoding/json"
	"testing"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
)

func FuzzArgumentsNameOneSubscriptionHoweverTheyAreSpelled(f *testing.F) {
	for _, args := range []string{`{}`, `null`, `{ "remind": true, "queues": ["\u0061"] }`, `{"remind":1}`, `{"remind":true,"remind":false}`, `[`} {
		f.Add([]byte(args))
	}
	who := access.AsAgent(&endpoint.Endpoint{ID: "ep", Verbs: []string{subscribeVerb}})
	f.Fuzz(func(t *testing.T, args []byte) {
		first, err := Key{typeReady, "https://example.com", args}.describe(who)
		if err != nil {
			return
		}
		var value any
		_ = json.Unmarshal(args, &value) // none at all stays null
		respelled, _ := json.MarshalIndent(value, "", " ")
		if second, err := (Key{typeReady, "https://example.com", respelled}).describe(who); err != nil || second.name != first.name {
			t.Errorf("%s is %s, but %s is %s (%v)", args, first.name, respelled, second.name, err)
		}
	})
}
