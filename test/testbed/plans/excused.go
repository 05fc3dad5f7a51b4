package plans

import (
	"slices"
	"strings"
)

// bounded is the tables that do not grow with use. Any other is taken to.
var bounded = []string{"instance", "instance_pkey", "replicas", "replicas_pkey", "schema_version"}

// excuse lets the statements that hold some text read all of these tables or
// indexes, under the names that the plans give them. A semicolon stands for the end.
type excuse struct {
	text  string
	scans []string
}

var excuses = []excuse{
	// A gauge is about every endpoint, or every silent webhook.
	{`FROM expectations WHERE due_at IS NULL`, []string{"expectations_due"}},
	{`SELECT id FROM endpoints;`, []string{"endpoints", "endpoints_pkey", "endpoints_by_owner", "sqlite_autoindex_endpoints_2", "endpoints_slug_key"}},

	// The index holds only what the loop has yet to deal with.
	{`WHERE cause = 'postponed'`, []string{"todos_postponed"}},
	{`WHERE quiet AND`, []string{"notifications_quiet"}},
	{`revoked_at IS NOT NULL AND settled_at IS NULL`, []string{"endpoints_unsettled"}},

	// Loops that go through what owners have set up, and through no history.
	{`WHERE revoked_at IS NULL AND NOT paused`, []string{"endpoints"}},
	{`WHERE h.remind`, []string{"h", "notify_hooks_by_endpoint"}},
	{`FROM notify_hooks WHERE refresh_before IS NOT NULL`, []string{"notify_hooks_subscribed"}},
	{`FROM notify_hooks WHERE disabled_reason = '' ORDER BY id`, []string{"notify_hooks", "notify_hooks_pkey"}},
	{`h.id = ANY($1) OR h.endpoint_id = ANY($2)`, []string{"notify_hooks_pkey"}},
	{`SELECT id FROM sinks s WHERE enabled`, []string{"s", "sinks"}},
	{`FROM sinks s WHERE failing OR last_error`, []string{"s", "sinks"}},
	{`FROM sinks GROUP BY owner_id`, []string{"sinks", "sinks_by_owner", "sinks_owner_id_name_key", "sqlite_autoindex_sinks_2"}},

	// Once at a start, each owner's one row.
	{`UPDATE downtime_told SET until`, []string{"downtime_told", "downtime_told_pkey"}},

	// Once a minute, and twice in a recount, each owner's one row.
	{`0) FROM owners o;`, []string{"o", "owners"}},
	{`SELECT DISTINCT o.payer_id FROM owners o`, []string{"o", "owners_by_payer"}},
	{`corrected FROM stored_bytes;`, []string{"stored_bytes"}},

	// Pruning, every ten minutes, of tables that hold a few rows for each thing that is set up.
	{`SELECT marks FROM digests`, []string{"digests"}},
	{`DELETE FROM endpoints WHERE settled_at`, []string{"endpoints"}},
	{`DELETE FROM listeners WHERE seen_at`, []string{"listeners", "listeners_pkey"}},
	{`DELETE FROM refusals WHERE last_at`, []string{"refusals"}},
	{`DELETE FROM sends WHERE at`, []string{"sends_by_ledger"}},
	{`DELETE FROM sessions WHERE last_seen_at`, []string{"sessions"}},
	{`DELETE FROM sign_in_links WHERE expires_at`, []string{"sign_in_links"}},
	{`UPDATE doorbells SET covered_at = gone`, []string{"doorbells_pkey"}},

	// SQLite plans a search for children of the new row, and runs it only if a constraint is broken.
	{`INSERT INTO owners`, []string{"invitations"}},
}

func excused(sql, scanned string) bool {
	return slices.Contains(bounded, scanned) || slices.ContainsFunc(excuses, func(e excuse) bool {
		return strings.Contains(sql+";", e.text) && slices.Contains(e.scans, scanned)
	})
}
