package event

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

const sample = `{"pr":{"labels":[{"name":"a"}, {"name":"b"}],"n":1,"\u006e":12345678901234567890,"none":null},"k8s.io/name":"api","k8s":{},"f[0]":"form"}`

func TestAPathIsReadAsPeopleWriteIt(t *testing.T) {
	for path, want := range map[string]string{
		"pr.labels": `[{"name":"a"}, {"name":"b"}]`, "pr.labels.1.name": `"b"`, ".pr.labels[1].name": `"b"`, ".payload.pr.labels[0]": `{"name":"a"}`,
		"pr.n": "12345678901234567890", "pr.none": "null", "k8s.io/name": `"api"`, "f[0]": `"form"`, ".": sample,
	} {
		if got, err := At([]byte(sample), path); string(got) != want {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
	}
	for path, want := range map[string]string{
		"issue": `the payload has no "issue"; it has pr, k8s.io/name`, "pr.lables": `pr has no "lables"; it has labels, n`,
		"pr.labels.2": "numbered from 0 to 1", "pr.n.x": "neither an object nor a list", "k8s.x": "is empty", "pr.": `pr has no ""`,
	} {
		if _, err := At([]byte(sample), path); !fault.Is(err, fault.InvalidArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestAMemberNamedPayloadIsNotPassedOver(t *testing.T) {
	envelope := []byte(`{"id":"outer","payload":{"name":"inner"}}`)
	for _, path := range []string{"payload.id", ".payload.id"} {
		if got, err := At(envelope, path); err == nil || !strings.Contains(err.Error(), `payload has no "id"; it has name`) {
			t.Errorf("%s: got %s, %v", path, got, err)
		}
	}
}

// FuzzAt holds a path to a refusal or to JSON from the payload, and a member's name to what the standard library finds.
func FuzzAt(f *testing.F) {
	for _, payload := range []string{sample, `{"pr":1,"pr":2}`, `[[1]]`, `{"pr":`, `{"pr":1]`, "text", "", `{"":{"":1}}`} {
		for _, path := range []string{"pr", "0.0", "[0][0]", "pr.labels.0", ".."} {
			f.Add([]byte(payload), path)
		}
	}
	f.Fuzz(func(t *testing.T, payload []byte, path string) {
		got, err := At(payload, path)
		if err != nil && !fault.Is(err, fault.InvalidArgument) || !bytes.Contains(payload, got) {
			t.Fatalf("got %s, %v", got, err)
		}
		var members map[string]json.RawMessage
		if json.Unmarshal(payload, &members) == nil && path != "" && members[path] != nil && !bytes.Equal(got, members[path]) {
			t.Fatalf("got %s, %v, want %s", got, err, members[path])
		}
	})
}
