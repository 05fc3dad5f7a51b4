//go:build unix

package docs

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/internal/inbound/source"
)

// requests has, by sender, all the events that one request may set off. Each is a
// type and an action, with a space between. A sender with no such request has none.
var requests = map[string][]string{
	"github":  {"issue_comment created,issue_comment edited,issue_comment deleted", "pull_request opened,pull_request edited,pull_request assigned"},
	"gitea":   {"issue_comment created,issue_comment edited,issue_comment deleted", "pull_request opened,pull_request edited,pull_request assigned"},
	"gitlab":  {"note create,note update", "merge_request open,merge_request update"},
	"linear":  {"Comment create,Comment update,Comment remove,AgentSessionEvent created", "Issue create,Issue update"},
	"sentry":  {"issue created,error created,event_alert triggered"},
	"stripe":  {"charge.dispute.created,charge.dispute.funds_withdrawn,charge.dispute.updated", "invoice.payment_failed,charge.failed"},
	"shopify": {"orders/create,orders/paid,orders/updated"},
	"cairn":   {"artifact.created,run.closed", "comment.created,comment.edited"},
}

func TestEveryExampleStartsOneRunForOneRequest(t *testing.T) {
	pages := []string{filepath.Join(root, "README.md")}
	for _, pattern := range []string{"docs/*.md", "docs/*/*.md", "examples/*/*.md", "examples/*/*.yaml"} {
		found, _ := filepath.Glob(filepath.Join(root, pattern)) // the patterns are sound
		pages = append(pages, found...)
	}
	// A webhook is a command, or the lines of a file from its source_type on.
	command := regexp.MustCompile(`(?m)^ *(?:(?:sudo )?switchboard.* --source (\w+).*|source_type: (\w+)(?:\n {8}.*)*)$`)
	events := regexp.MustCompile(`--events (\S+)|events: \[(.*)\]`)
	tried := 0
	for _, page := range pages {
		page, _ = filepath.Rel(root, page)
		for _, example := range command.FindAllStringSubmatch(strings.ReplaceAll(read(t, page), "\\\n", ""), -1) {
			sender, _ := source.Lookup(example[1] + example[2])
			var filter source.Filter
			if listed := events.FindStringSubmatch(example[0]); listed != nil {
				filter.Events = []string{listed[1] + listed[2]}
			}
			filter, err := sender.CheckFilter(filter)
			if err != nil {
				t.Errorf("%s: %v", page, err)
			}
			for _, request := range requests[sender.Name] {
				tried++
				if taken := takenOf(sender, filter, request); len(taken) > 1 {
					t.Errorf("%s: one request starts a run for each of %q with %s", page, taken, example[0])
				}
			}
		}
	}
	if tried < 50 {
		t.Errorf("only %d requests were tried", tried)
	}
}

func takenOf(sender *source.Source, filter source.Filter, request string) (taken []string) {
	for event := range strings.SplitSeq(request, ",") {
		kind, action, _ := strings.Cut(event, " ")
		header := http.Header{}
		header.Set(sender.KindHeader, kind)
		if filter.Wants(sender.Describe(header, []byte(`{"type":"`+kind+`","kind":"`+kind+`","action":"`+action+`"}`))) {
			taken = append(taken, event)
		}
	}
	return taken
}
