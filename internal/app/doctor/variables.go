package doctor

import (
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/app/config"
)

const prefix = "SWITCHBOARD_"

// notTheServers is what commands and workers read or set.
var notTheServers = []string{
	"URL", "API_KEY", "TEAM", "MCP_URL", "TOKEN", "INGEST_URL", "WEBHOOK_SECRET", "HOOK_SECRET", "TODO_ID", "SUMMARY_FILE",
}

// strayVariables finds those that look like ours and that nothing reads.
func strayVariables(variables []string) (found []Finding) {
	for _, name := range slices.Sorted(slices.Values(variables)) {
		short, ours := strings.CutPrefix(name, prefix)
		if ours && slices.Contains(notTheServers, short) {
			continue
		}
		switch meant := nearest(name); {
		case meant == name:
		case meant != "":
			found = append(found, settings.fault(name+" is not a setting, and is ignored", "Did you mean "+meant+"?")...)
		case ours:
			found = append(found, settings.warning(name+" is not a setting, and is ignored", "'switchboard serve --help' lists the settings.")...)
		}
	}
	return found
}

// nearest returns the setting that name is a slip for, or "". A slip is two
// wrong letters at most, or whole words left out of a name that keeps two.
func nearest(name string) (meant string) {
	name = strings.ToUpper(name)
	short, ours := strings.CutPrefix(name, prefix)
	words, least := strings.Split(short, "_"), 3
	for _, s := range config.Settings {
		if d := distance(name, s.Variable()); d < least {
			meant, least = s.Variable(), d
		}
		all := strings.Split(s.Name, "_")
		if meant == "" && ours && len(words) > 1 && !slices.ContainsFunc(words, func(w string) bool { return !slices.Contains(all, w) }) {
			meant = s.Variable()
		}
	}
	return meant
}

// distance is Levenshtein's.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
