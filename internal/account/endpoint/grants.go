package endpoint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// Queue returns the clean name of a queue that the endpoint was granted. An
// empty name means its only queue.
func (e Endpoint) Queue(field, name string) (string, error) {
	granted := strings.Join(e.Queues, ", ")
	name = strings.ToLower(name)
	switch {
	case name == "" && len(e.Queues) == 1:
		return e.Queues[0], nil
	case name == "":
		return "", fault.Invalid(field, "this endpoint has several queues; name one of: %s", granted)
	case !slices.Contains(e.Queues, name):
		return "", fault.InField(fault.Forbidden, field, "%.64q is not granted to this endpoint, which has: %s", name, granted)
	}
	return name, nil
}

var plainName = text.Pattern(`^[a-z0-9][a-z0-9._-]{0,63}$`)

// CleanName returns the name of a queue, a sink or a connection in lower case.
// Such a name is safe in a URL's path and in a message.
func CleanName(field, name string) (string, error) {
	name = strings.ToLower(name)
	if !plainName().MatchString(name) {
		return "", fault.Invalid(field, "a name has up to 64 letters, digits, dots, dashes and underscores, and starts with a letter or a digit")
	}
	return name, nil
}

// FreeName returns the name for a webhook or a hook, given those of the others on
// its endpoint. With none asked for it is the fallback, and a number if need be.
func FreeName(asked, fallback string, taken []string) (string, error) {
	if asked == "" {
		name := fallback
		for n := 2; slices.Contains(taken, name); n++ {
			name = fmt.Sprint(fallback, "-", n)
		}
		return name, nil
	}
	name, err := CleanName("name", asked)
	if err == nil && slices.Contains(taken, name) {
		return "", fault.InField(fault.Conflict, "name", "this endpoint has one named %s; change that one, or choose another name", name)
	}
	return name, err
}

// CleanNames is CleanName for a list. It keeps each name once.
func CleanNames(field string, names []string) ([]string, error) {
	clean := []string{}
	for _, name := range names {
		name, err := CleanName(field, name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(clean, name) {
			clean = append(clean, name)
		}
	}
	return clean, nil
}
