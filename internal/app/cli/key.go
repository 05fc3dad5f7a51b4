package cli

import (
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/owner"
)

func keyCommand() *cobra.Command {
	return group("key", "Manage your API keys",
		personal("add [NAME]", "Create another API key", func(r *run) error {
			return show(r, "create_key", owner.CreateKeyInput{Name: r.arg}, drawNewKey)
		}),
		personal("list", "List your API keys", func(r *run) error {
			return show(r, "list_keys", nil, func(s *screen, list owner.KeyList) {
				table(s, "keys", list.Keys, "ID\tCREATED\tNAME", func(k owner.Key) []any { return []any{k.ID, k.CreatedAt, k.Name} })
			})
		}),
		personal("revoke ID", "Revoke an API key, unless it is your last way in", func(r *run) error {
			return confirm(r, "revoke_key", owner.Ref{ID: r.arg}, "Revoked %s.", r.arg)
		}))
}

func whoamiCommand() *cobra.Command {
	return personal("whoami", "Show whose API key is in use, and on which server", func(r *run) error {
		return show(r, "get_me", nil, func(s *screen, me owner.Owner) {
			s.line("%s (%s) on %s, with the key in %s", me.Name, me.ID, r.server.base, r.server.keyFrom)
		})
	})
}

func drawNewKey(s *screen, k owner.NewKey) {
	s.heading("API key " + k.ID + ". It is shown only now.")
	s.fields("Name", k.Name, keyVariable, k.APIKey)
}
