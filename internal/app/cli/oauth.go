package cli

import (
	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/oauth"
)

func endpointClients() *cobra.Command {
	return onEndpoint("clients", "List the MCP clients that were given access through OAuth", func(r *run, ref endpoint.Ref) error {
		return show(r, "list_oauth_clients", ref, func(s *screen, list oauth.GrantList) {
			table(s, "clients", list.Clients, "ID\tAT\tALLOWED BY\tCREATED\tLAST USED\tNAME\tSUSPENDED", func(g oauth.Grant) []any {
				return []any{g.ID, g.Place, g.GrantedBy, g.CreatedAt, g.LastUsedAt, g.Name, g.Suspended}
			})
		})
	})
}

func endpointDisconnect() *cobra.Command {
	return remote("disconnect ENDPOINT CLIENT", "End an OAuth client's access, by its id", func(r *run) error {
		in := oauth.GrantRef{Ref: endpoint.Ref{Endpoint: r.arg}, ID: r.args[1]}
		return confirm(r, "disconnect_oauth_client", in, "Disconnected %s.", in.ID)
	})
}
