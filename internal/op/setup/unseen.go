package setup

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// A minted secret is shown once, in an answer that can be lost. So a caller names
// a receipt, and confirms it when it has kept the secrets. Until then each has a row
// in unseen_secrets, written before the secret is made, and the next run mints another.

// Shown is the one sight of a new thing's URL and secret.
type Shown struct {
	Named
	ID            string `json:"id"`
	MCPURL        string `json:"mcp_url,omitempty"`
	Token         string `json:"token,omitempty"`
	IngestURL     string `json:"ingest_url,omitempty"`
	SigningSecret string `json:"signing_secret,omitempty"`
	NeedsSecret   bool   `json:"needs_secret,omitempty" doc:"Deliveries are refused until it has its sender's signing_secret."`
}

// mints reports whether the server makes a secret for t that its owner needs.
func (t *thing) mints() bool {
	_, given := t.secrets["signing_secret"]
	return t.kind.mint != "" && !given && !senderOf(t).Dictates && t.forge() == ""
}

// reveal is call for an operation that may mint a secret.
func (r *run) reveal(ctx context.Context, t *thing, operation string, args fields) (answer gjson.Result) {
	guarded := r.receipt != "" && t.mints()
	if guarded {
		if r.err = r.markUnseen(ctx, t, ""); r.err != nil {
			return answer
		}
	}
	if answer = r.call(ctx, t, operation, args); !answer.Exists() || t.kind.mint == "" {
		return answer
	}
	r.shown = append(r.shown, Shown{
		named(t), answer.Get("id").Str, answer.Get("mcp_url").Str, answer.Get("token").Str,
		answer.Get("ingest_url").Str, answer.Get("signing_secret").Str, answer.Get("needs_secret").Bool(),
	})
	if guarded {
		r.err = r.markUnseen(context.WithoutCancel(ctx), t, markOf([]byte(answer.Raw)))
	} else if r.planned != nil {
		r.forget(ctx, t)
	}
	return answer
}

// takeOver reports whether t's secret may still be replaced. The run that made it may be
// under way: either its confirmation comes first and stops this one, or it learns of this.
func (r *run) takeOver(ctx context.Context, t *thing) bool {
	if r.planned == nil {
		return true
	}
	taken, err := r.DB.Exec(ctx, `UPDATE unseen_secrets SET receipt = $3 WHERE owner_id = $1 AND thing = $2`, r.who.OwnerID(), t.key(), r.receipt)
	if r.err = err; err == nil && taken == 0 {
		r.refuse(t, fault.New(fault.Conflict, "another run has kept its secret meanwhile"))
	}
	return r.err == nil
}

func (r *run) markUnseen(ctx context.Context, t *thing, mark string) error {
	_, err := r.DB.Exec(ctx, `INSERT INTO unseen_secrets (owner_id, thing, mark, receipt) VALUES ($1, $2, $3, $4)
		ON CONFLICT (owner_id, thing) DO UPDATE SET mark = $3, receipt = $4`, r.who.OwnerID(), t.key(), mark, r.receipt)
	return err
}

// unseen returns the keys of the things whose secret nobody got. One that has been
// replaced in some other way since is in use, and must be left alone.
func (s *Setups) unseen(ctx context.Context, who access.Caller, have *things) (map[string]bool, error) {
	type row struct{ key, mark string }
	rows, err := db.All(ctx, s.DB, func(r *row) []any { return []any{&r.key, &r.mark} },
		`SELECT thing, mark FROM unseen_secrets WHERE owner_id = $1`, who.OwnerID())
	keys := map[string]bool{}
	for _, r := range rows {
		if t := have.byKey[r.key]; t != nil && (r.mark == t.mark || r.mark == "") {
			keys[r.key] = true
		}
	}
	return keys, err
}

// forget removes rows that would otherwise be taken for those of a later secret.
func (r *run) forget(ctx context.Context, all ...*thing) {
	for _, t := range all {
		_, _ = r.DB.Exec(ctx, `DELETE FROM unseen_secrets WHERE owner_id = $1 AND thing = $2`, r.who.OwnerID(), t.key()) // the next plan would show it
	}
}

// Receipt names one run.
type Receipt struct {
	Receipt string `json:"receipt" maxLength:"100" doc:"The one that the run was given."`
}

// Confirmed is the answer to a receipt.
type Confirmed struct {
	Secrets int `json:"secrets" doc:"How many this confirmed. If the run minted more, another run has replaced those."`
}

// Confirm records that a run's secrets have been kept.
func (s *Setups) Confirm(ctx context.Context, who access.Caller, in Receipt) (Confirmed, error) {
	kept, err := s.DB.Exec(ctx, `DELETE FROM unseen_secrets WHERE owner_id = $1 AND receipt = $2 AND mark <> ''`, who.OwnerID(), in.Receipt)
	return Confirmed{int(kept)}, err
}
