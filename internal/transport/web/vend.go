package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/source"
)

// verbChoice is a group of verbs, and what a form has checked of it.
type verbChoice struct {
	access.Group
	// Default is set for the one group that is safe to grant unasked.
	Default bool
	Whole   bool
	// Singles is the verbs that are granted, unless the whole group is.
	Singles []string
}

type verbChoices []verbChoice

// VerbChoices takes an endpoint's verbs, or a form's verbs and groups, from the
// view's data. Any other data stands for a new endpoint.
func (w view) VerbChoices() verbChoices {
	granted, ok := w.Data.([]string)
	if !ok {
		granted = access.Groups[0].Verbs
	}
	choices := make(verbChoices, len(access.Groups))
	for i, g := range access.Groups {
		c := verbChoice{Group: g, Default: i == 0}
		c.Singles = slices.DeleteFunc(slices.Clone(g.Verbs), func(verb string) bool { return !slices.Contains(granted, verb) })
		c.Whole = slices.Contains(granted, g.Name) || len(c.Singles) == len(g.Verbs)
		if c.Whole {
			c.Singles = nil
		}
		choices[i] = c
	}
	return choices
}

// Singles is what is granted outside whole groups.
func (all verbChoices) Singles() (verbs []string) {
	for _, c := range all {
		verbs = append(verbs, c.Singles...)
	}
	return verbs
}

// sender is a source as forms need it.
type sender struct{ *source.Source }

// Sender also serves for a source that only a newer replica knows.
func (view) Sender(name string) sender {
	known, _ := source.Lookup(name)
	return sender{cmp.Or(known, &source.Source{Name: name, Label: name})}
}

// Title goes before the word webhook.
func (s sender) Title() string {
	switch s.Name {
	case "generic":
		return "Generic"
	case "hmac":
		return "HMAC"
	}
	return strings.TrimSuffix(s.Label, " Webhooks")
}

// ActorsField is the field of trusted_actors that the sender takes, or empty
// if its deliveries name nobody.
func (s sender) ActorsField() string {
	someone := []string{"a"}
	if _, err := s.CheckActors(&source.TrustedActors{Logins: someone}); err == nil {
		return "logins"
	}
	if _, err := s.CheckActors(&source.TrustedActors{ActorIDs: someone}); err == nil {
		return "actor_ids"
	}
	return ""
}

// senderChoices is every sender, and for data-when the names of those that take a field.
type senderChoices struct {
	All                                                 []sender
	NeedTrust, NeedLogins, NeedIDs, Named, Minted, Open string
}

// Senders begins with the default, which takes anything.
func (w view) Senders() (c senderChoices) {
	for _, name := range source.Names() {
		if s := w.Sender(name); s.SecretInURL() {
			c.All = slices.Insert(c.All, 0, s)
		} else {
			c.All = append(c.All, s)
		}
	}
	those := func(takes func(sender) bool) string {
		var names []string
		for _, s := range c.All {
			if takes(s) {
				names = append(names, s.Name)
			}
		}
		return strings.Join(names, " ")
	}
	c.NeedTrust = those(func(s sender) bool { return s.NeedsActors })
	c.NeedLogins = those(func(s sender) bool { return s.NeedsActors && s.ActorsField() == "logins" })
	c.NeedIDs = those(func(s sender) bool { return s.NeedsActors && s.ActorsField() == "actor_ids" })
	c.Named = those(func(s sender) bool { return s.ActorsField() != "" })
	c.Open = those(func(s sender) bool { return s.Open })
	c.Minted = those(func(s sender) bool { return !s.SecretInURL() && !s.Dictates })
	return c
}
