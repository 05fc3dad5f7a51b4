package forge

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	maxDiff = 4 << 20
	// diffTimeout ends before a client's own.
	diffTimeout = 55 * time.Second
	// pageRoom leaves space for a page's other fields.
	pageRoom = wire.MaxResult - 200
)

var (
	toReadCode = Permission{GitHub: "read access to Contents and Pull requests", Gitea: "the scope read:repository"}
	objectID   = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

	errLargeDiff = fault.New(fault.TooLarge, "the diff is too large to read: it may have 4 MiB and %d files", maxFiles)
)

// span is a pull request at one moment: the tips of its two branches.
type span struct{ base, head string }

// ReadDiff returns a page of the diff of a todo's pull request. It asks the forge
// only for what commit ids name, so no later push can change the answer.
func (v *Verbs) ReadDiff(ctx context.Context, who access.Caller, in wire.DiffInput) (wire.DiffPage, error) {
	it, err := v.itemOf(ctx, who, in.ID)
	if err != nil {
		return wire.DiffPage{}, err
	}
	if !it.isPull {
		return wire.DiffPage{}, fault.New(fault.Conflict, "the todo is about an issue, which has no diff")
	}
	ctx, cancel := context.WithTimeout(ctx, diffTimeout)
	defer cancel()
	whole, err := v.diffs.get(ctx, it.ownerID, it.todoID, func() (wholeDiff, error) {
		body, err := v.fetchDiff(ctx, it)
		switch {
		case err == nil:
			v.reads.WithLabelValues("fetched").Inc()
		case fault.Is(err, fault.TooLarge):
			v.reads.WithLabelValues("too_large").Inc()
		default:
			v.reads.WithLabelValues("failed").Inc()
		}
		return wholeDiff{it.todoID, it.head, strings.ToValidUTF8(string(body), "?")}, err
	})
	if err != nil {
		return wire.DiffPage{}, err
	}
	return whole.page(in.Offset)
}

func (v *Verbs) fetchDiff(ctx context.Context, it *item) (body []byte, err error) {
	if err := it.checkRepo(ctx); err != nil {
		return nil, err
	}
	if err := v.pin(ctx, it); err != nil {
		return nil, err
	}
	if it.IsGitHub() {
		body, err = it.githubDiff(ctx)
	} else {
		body, err = it.giteaDiff(ctx)
	}
	if fault.Is(err, fault.NotFound) {
		return nil, fault.New(fault.Conflict, "the commit %.12s or its base is gone, and no other is read in its place (%v)", it.head, err)
	}
	return body, err
}

// pin settles which commits the todo is about. If its delivery names none, the first
// reader's stand, so that pages fit together on any replica and after a restart.
func (v *Verbs) pin(ctx context.Context, it *item) (err error) {
	if !it.named {
		var pull struct {
			Base, Head struct{ SHA string }
			MergeBase  string `json:"merge_base"`
		}
		if _, err := it.Do(ctx, Call{Method: http.MethodGet, Path: it.repo + "/pulls/" + it.number, Needs: toReadCode, Out: &pull}); err != nil {
			return err
		}
		it.span, it.mergeBase = span{pull.Base.SHA, pull.Head.SHA}, pull.MergeBase
	}
	if !objectID.MatchString(it.base) || !objectID.MatchString(it.head) {
		return fault.New(fault.Conflict, "the pull request's head.sha and base.sha are not both commit ids")
	}
	return v.DB.Tx(ctx, func(tx *db.Tx) error {
		tx.Exec(`INSERT INTO reviews (todo_id, base, head, read_at) VALUES ($1, $2, $3, $4)
			ON CONFLICT (todo_id) DO UPDATE SET base = $2, head = $3, read_at = $4 WHERE reviews.head = ''`, it.todoID, it.base, it.head, db.Now(v.Clock))
		it.span, err = db.One(ctx, tx, func(s *span) []any { return []any{&s.base, &s.head} }, `SELECT base, head FROM reviews WHERE todo_id = $1`, it.todoID)
		return err
	})
}

func (it *item) githubDiff(ctx context.Context) ([]byte, error) {
	res, err := it.Do(ctx, Call{
		Method: http.MethodGet, Path: it.repo + "/compare/" + it.base + "..." + it.head, Needs: toReadCode, Accept: "application/vnd.github.diff", MaxBody: maxDiff,
	})
	if res.Cut || res.Status == http.StatusNotAcceptable { // the status for a diff past GitHub's own limits
		return nil, errLargeDiff
	}
	return res.Body, err
}

// wholeDiff is valid UTF-8.
type wholeDiff struct{ todoID, commit, text string }

// page ends with a whole line if that wastes less than half of it, and else with a whole character.
func (d wholeDiff) page(offset int) (wire.DiffPage, error) {
	if offset > len(d.text) || offset < len(d.text) && !utf8.RuneStart(d.text[offset]) {
		return wire.DiffPage{}, fault.Invalid("offset", "must be 0, or the next_offset of a page")
	}
	p := wire.DiffPage{Commit: d.commit, Size: len(d.text), Data: text.FitQuoted(d.text[offset:], pageRoom)}
	if offset+len(p.Data) < p.Size {
		if lines := strings.LastIndexByte(p.Data, '\n') + 1; lines > len(p.Data)/2 {
			p.Data = p.Data[:lines]
		}
		p.NextOffset = offset + len(p.Data)
	}
	return p, nil
}
