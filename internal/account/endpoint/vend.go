package endpoint

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/duration"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

const maxName = 100

// Defaults is what a new endpoint gets.
var Defaults = Grants{Queues: []string{"inbox"}, Verbs: []string{access.Groups[0].Name}, MaxAttempts: 5, MaxSubjectClaimsPerHour: new(30)}

// VendInput describes a new endpoint.
type VendInput struct {
	Name string `json:"name" maxLength:"100" doc:"No other of your live endpoints may have it, in any letter case."`
	Grants
	TTL string `json:"ttl,omitempty" doc:"Revoke it after this long, such as 12h or 7d. A bare number is seconds."`
}

// Vended is an endpoint with the one sight of its token.
type Vended struct {
	Endpoint
	Token   string    `json:"token" doc:"Shown only now."`
	MCPJSON MCPConfig `json:"mcp_json" doc:"The contents of an MCP client's .mcp.json."`
}

// MCPConfig is the configuration that MCP clients commonly read.
type MCPConfig struct {
	Servers map[string]MCPServer `json:"mcpServers"`
}

// MCPServer is one entry of an MCPConfig.
type MCPServer struct {
	Type    string            `json:"type"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"`
}

func vended(e Endpoint, token string) Vended {
	server := MCPServer{"http", e.MCPURL, map[string]string{"Authorization": "Bearer " + token}}
	return Vended{e, token, MCPConfig{map[string]MCPServer{"switchboard": server}}}
}

// NameKey is the same for all the ways to write one endpoint's name.
func NameKey(name string) string { return strings.ToLower(text.Line(name, maxName)) }

// Vend creates an endpoint.
func (s *Endpoints) Vend(ctx context.Context, who access.Caller, in VendInput) (Vended, error) {
	now := db.Now(s.Clock)
	e := Endpoint{ID: id.New("ep", now), OwnerID: who.OwnerID(), Name: text.Line(in.Name, maxName), CreatedAt: now}
	if e.Name == "" {
		return Vended{}, fault.Invalid("name", "must not be empty")
	}
	if err := cmp.Or(Defaults.apply(&e, now), in.apply(&e, now)); err != nil {
		return Vended{}, err
	}
	if ttl, err := duration.Field("ttl", in.TTL, 0); err != nil {
		return Vended{}, err
	} else if ttl > 0 {
		e.ExpiresAt = now.Add(ttl)
	}
	e.Slug = id.Slug(e.Name, "endpoint")
	e.MCPURL = s.mcpURL(e.Slug)
	token := secret.NewToken("sbe")

	err := s.DB.Tx(ctx, func(tx *db.Tx) error {
		if err := owner.Lock(ctx, tx, who.OwnerID()); err != nil {
			return err
		}
		live, err := db.Values[string](ctx, tx, `SELECT name FROM endpoints WHERE owner_id = $1 AND revoked_at IS NULL`, who.OwnerID())
		if err != nil {
			return err
		}
		if slices.ContainsFunc(live, func(name string) bool { return NameKey(name) == NameKey(e.Name) }) {
			return fault.InField(fault.Conflict, "name", "you have an endpoint named %s; 'switchboard endpoint change' changes it, "+
				"and 'switchboard endpoint rotate-token' gives it a new token. For a second one, choose another name", e.Name)
		}
		if len(live) >= s.PerOwner {
			return fault.New(fault.CeilingExceeded, "you have %d endpoints; revoke one, or have the operator raise SWITCHBOARD_MAX_ENDPOINTS", len(live))
		}
		tx.Exec(`INSERT INTO endpoints (id, owner_id, slug, name, token_hash, queues, verbs, max_attempts, max_claims_per_hour, created_at, expires_at,
				max_subject_claims_per_hour, max_cost_per_day)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)`,
			e.ID, e.OwnerID, e.Slug, e.Name, secret.Hash(token), db.JSON(&e.Queues), db.JSON(&e.Verbs), e.MaxAttempts, e.MaxClaimsPerHour, now, e.ExpiresAt,
			e.MaxSubjectClaimsPerHour, int(e.MaxCostPerDay))
		return s.StoreAvailability(tx, &e, Availability{}, "")
	})
	return vended(e, token), err
}

// RotateToken replaces the endpoint's token. The old one stops working at once.
func (s *Endpoints) RotateToken(ctx context.Context, who access.Caller, ref Ref) (Vended, error) {
	token := secret.NewToken("sbe")
	e, err := s.edit(ctx, who, ref, func(tx *db.Tx, e *Endpoint) error {
		tx.Exec(`UPDATE endpoints SET token_hash = $2 WHERE id = $1`, e.ID, secret.Hash(token))
		return s.Dependents.TokenEnded(ctx, tx, e.ID)
	})
	return vended(e, token), err
}
