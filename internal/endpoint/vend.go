package endpoint

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/db"
	"github.com/switchboard/switchboard/internal/duration"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/id"
	"github.com/switchboard/switchboard/internal/owner"
	"github.com/switchboard/switchboard/internal/secret"
	"github.com/switchboard/switchboard/internal/text"
)

const (
	defaultQueue       = "inbox"
	defaultMaxAttempts = 5
	maxSlugStem        = 40
)

// Grants is what an owner allows an endpoint. What is left out stays as it is.
type Grants struct {
	Queues      []string `json:"queues,omitzero" minItems:"1" maxItems:"32" doc:"The queues that it may drain. A new endpoint gets inbox."`
	Verbs       []string `json:"verbs,omitzero" maxItems:"100" doc:"Verbs, or the groups work, webhooks, rules, hooks, notifications and connections. A list replaces the old one. A new endpoint gets work."`
	MaxAttempts int      `json:"max_attempts,omitempty" minimum:"1" maximum:"100" doc:"Attempts before a todo is a dead letter. A new endpoint gets 5."`
}

func (g Grants) apply(e *Endpoint) (err error) {
	e.MaxAttempts = cmp.Or(g.MaxAttempts, e.MaxAttempts)
	if g.Queues != nil {
		if e.Queues, err = cleanQueues(g.Queues); err != nil {
			return err
		}
	}
	if g.Verbs != nil {
		e.Verbs, err = cleanVerbs(g.Verbs)
	}
	return err
}

// VendInput describes a new endpoint.
type VendInput struct {
	Name string `json:"name" maxLength:"100"`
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

// Vend creates an endpoint.
func (s *Endpoints) Vend(ctx context.Context, who Caller, in VendInput) (Vended, error) {
	now := db.Now(s.clock)
	e := Endpoint{
		ID: id.New("ep", now), OwnerID: who.OwnerID, Name: text.Line(in.Name, 100), CreatedAt: now,
		Queues: []string{defaultQueue}, Verbs: Groups[0].Verbs, MaxAttempts: defaultMaxAttempts,
	}
	if e.Name == "" {
		return Vended{}, fault.Invalid("name", "must not be empty")
	}
	if err := in.apply(&e); err != nil {
		return Vended{}, err
	}
	if in.TTL != "" {
		if strings.Trim(in.TTL, "0123456789") == "" {
			in.TTL += "s"
		}
		ttl, err := duration.Parse(in.TTL)
		if err != nil {
			return Vended{}, fault.Invalid("ttl", "%v", err)
		}
		e.ExpiresAt = now.Add(ttl)
	}
	e.Slug = slugFor(e.Name)
	e.MCPURL = s.mcpURL(e.Slug)
	token := secret.NewToken("sbe")

	err := s.db.Tx(ctx, func(tx *db.Tx) error {
		if err := owner.Lock(ctx, tx, who.OwnerID); err != nil {
			return err
		}
		live, err := db.Value[int](ctx, tx, `SELECT COUNT(*) FROM endpoints WHERE owner_id = $1 AND revoked_at IS NULL`, who.OwnerID)
		if err != nil {
			return err
		}
		if live >= s.perOwner {
			return fault.New(fault.CeilingExceeded, "you have %d endpoints; revoke one, or have the operator raise SWITCHBOARD_MAX_ENDPOINTS", live)
		}
		tx.Exec(`INSERT INTO endpoints (id, owner_id, slug, name, token_hash, queues, verbs, max_attempts, created_at, expires_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
			e.ID, e.OwnerID, e.Slug, e.Name, secret.Hash(token), db.JSON(&e.Queues), db.JSON(&e.Verbs), e.MaxAttempts, now, e.ExpiresAt)
		return nil
	})
	return vended(e, token), err
}

var notSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slugFor always ends in random characters. Slugs are unique across owners,
// and a clash would tell one owner what another has named things.
func slugFor(name string) string {
	stem := notSlug.ReplaceAllString(strings.ToLower(name), "-")
	stem = strings.Trim(stem[:min(len(stem), maxSlugStem)], "-")
	return cmp.Or(stem, "endpoint") + "-" + id.Suffix()
}

// ChangeInput is new grants for an endpoint.
type ChangeInput struct {
	Ref
	Grants
}

// Change replaces the grants that are given.
func (s *Endpoints) Change(ctx context.Context, who Caller, in ChangeInput) (e Endpoint, err error) {
	if e, err = s.Get(ctx, who, in.Ref); err != nil {
		return e, err
	}
	err = s.db.Tx(ctx, func(tx *db.Tx) error {
		if e, err = s.Lock(ctx, tx, e.ID); err != nil {
			return err
		}
		before := e.Queues
		if err := in.apply(&e); err != nil {
			return err
		}
		for _, queue := range before {
			if !slices.Contains(e.Queues, queue) {
				if err := s.checkUnused(ctx, tx, e.ID, queue); err != nil {
					return err
				}
			}
		}
		tx.Exec(`UPDATE endpoints SET queues = $2, verbs = $3, max_attempts = $4 WHERE id = $1`,
			e.ID, db.JSON(&e.Queues), db.JSON(&e.Verbs), e.MaxAttempts)
		for _, f := range s.onChange {
			f(tx, e.ID)
		}
		return nil
	})
	return e, err
}

func (s *Endpoints) checkUnused(ctx context.Context, tx *db.Tx, endpointID, queue string) error {
	for _, d := range s.dependents {
		user, err := d.UsesQueue(ctx, tx, endpointID, queue)
		if err != nil {
			return err
		}
		if user != "" {
			return fault.New(fault.Conflict, "queues: %s is in use by %s", queue, user)
		}
	}
	return nil
}

// RotateToken replaces the endpoint's token. The old one stops working at once.
func (s *Endpoints) RotateToken(ctx context.Context, who Caller, ref Ref) (Vended, error) {
	e, err := s.Live(ctx, who, ref)
	if err != nil {
		return Vended{}, err
	}
	token := secret.NewToken("sbe")
	_, err = s.db.Exec(ctx, `UPDATE endpoints SET token_hash = $2 WHERE id = $1`, e.ID, secret.Hash(token))
	return vended(e, token), err
}
