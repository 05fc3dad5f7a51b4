package cli

import (
	"encoding/json"
	"maps"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/page"
)

const (
	defaultLimit = 50
	// largestPage is the most that the API gives at once.
	largestPage = 500
)

// pager follows a list's cursors until it has as many items as were asked for.
type pager struct {
	operation, plural string
	// request is the part of the operation's input that picks the page.
	request *page.Request
	limit   count
	all     bool
}

func (p *pager) addFlags(cmd *cobra.Command) {
	p.limit = defaultLimit
	cmd.Flags().Var(&p.limit, "limit", "list at most this many")
	cmd.Flags().BoolVar(&p.all, "all", false, "list them all")
	cmd.Flags().StringVar(&p.request.Cursor, "cursor", "", "go on from where an earlier list ended")
	cmd.MarkFlagsMutuallyExclusive("limit", "all")
}

// listCommand makes a command that only prints what p pages through.
func listCommand[Out any](short string, p *pager, in any, human func(*screen, Out)) *cobra.Command {
	cmd := remote("list", short, func(r *run) error { return showPages(r, p, in, human) })
	p.addFlags(cmd)
	return cmd
}

const searchUsage = "only those with all these `words` in their title, subject or author, or at the start of their id or delivery id"

func addSearchFlag(cmd *cobra.Command, in *page.Search) {
	cmd.Flags().StringVar(&in.Search, "search", "", searchUsage)
}

// showPages prints the pages as if the API had given one. in must point to the
// input that holds p.request.
func showPages[Out any](r *run, p *pager, in any, human func(*screen, Out)) error {
	items, list := []json.RawMessage{}, map[string]any{}
	for more := true; more; more = p.request.Cursor != "" && (p.all || len(items) < int(p.limit)) {
		p.request.Limit = largestPage
		if !p.all {
			p.request.Limit = min(largestPage, int(p.limit)-len(items))
		}
		next, raw, err := fetch[page.Next](r, p.operation, in)
		if err != nil {
			return err
		}
		for _, item := range gjson.GetBytes(raw, p.plural).Array() {
			items = append(items, json.RawMessage(item.Raw))
		}
		// The page's other fields are kept too, such as the refusals on the first page of events.
		for name, member := range gjson.ParseBytes(raw).Map() {
			list[name] = json.RawMessage(member.Raw)
		}
		p.request.Cursor = next.NextCursor
	}
	list[p.plural] = items
	delete(list, "next_cursor")
	delete(list, "searched_to")
	if p.request.Cursor != "" {
		list["next_cursor"] = p.request.Cursor
		defer r.note("There are more: add --all, or --cursor %s", p.request.Cursor)
	}
	return printJSON(r, encode(list), human)
}

// showBoth prints the results of two operations on one thing as if one had given them.
func showBoth[Out any](r *run, first string, firstIn any, second string, secondIn any, human func(*screen, Out)) error {
	both := map[string]json.RawMessage{}
	for i, operation := range []string{first, second} {
		in := []any{firstIn, secondIn}[i]
		members, _, err := fetch[map[string]json.RawMessage](r, operation, in)
		if err != nil {
			return err
		}
		maps.Copy(both, members)
	}
	return printJSON(r, encode(both), human)
}
