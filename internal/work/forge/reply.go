package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/wire"
)

// maxCommentPages bounds the search for a reply whose posting was not recorded.
const maxCommentPages = 100

var (
	toComment = Permission{GitHub: "write access to Pull requests and Issues", Gitea: "the scope write:issue"}
	toKnowWho = Permission{GitHub: "to be a user's own", Gitea: "the scope read:user"}
)

// comment is one at the forge.
type comment struct {
	ID   int64
	URL  string `json:"html_url"`
	Body string
	User struct{ ID int64 }
}

// Reply comments on a todo's own subject, or edits the comment that the todo has.
func (v *Verbs) Reply(ctx context.Context, who access.Caller, in wire.ReplyInput) (wire.Replied, error) {
	it, err := v.itemOf(ctx, who, in.ID)
	if err != nil {
		return wire.Replied{}, err
	}
	words, err := frame(in.Body)
	if err != nil {
		return wire.Replied{}, err
	}
	t, err := v.awaitTurn(ctx, who, in)
	if err != nil {
		return wire.Replied{}, err
	}
	// From here on a caller that dies must not leave a comment unrecorded.
	ctx = context.WithoutCancel(ctx)
	r := replying{Verbs: v, it: it, turn: t, words: words, result: "failed"}
	err = r.send(ctx)
	v.replies.WithLabelValues(r.result).Inc()
	if !r.unanswered {
		err = cmp.Or(err, v.endTurn(ctx, r.turn))
	}
	return wire.Replied{URL: r.comment.URL}, err
}

// replying is one call that has its todo's turn.
type replying struct {
	*Verbs
	turn
	it            *item
	words, result string
	// unanswered is set if the forge may yet post it. The turn is then left to run out.
	unanswered bool
}

func (r *replying) send(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if err := r.it.checkRepo(ctx); err != nil {
		return err
	}
	key, err := r.makeKey(ctx)
	if err != nil {
		return err
	}
	if r.comment.ID != 0 {
		// If somebody has deleted the comment, a new one takes its place.
		if err := r.edit(ctx, key); !fault.Is(err, fault.NotFound) {
			return err
		}
	}
	var me struct{ ID int64 }
	if _, err := r.it.Do(ctx, Call{Method: http.MethodGet, Path: "/user", Needs: toKnowWho, Out: &me}); err != nil {
		return err
	}
	if r.number > 1 {
		if found, err := r.search(ctx, key, me.ID); err != nil {
			return err
		} else if found {
			return r.edit(ctx, key)
		}
	}
	status, err := r.write(ctx, http.MethodPost, "/issues/"+r.it.number+"/comments", key, me.ID)
	r.unanswered = err != nil && (status < http.StatusMultipleChoices || status >= http.StatusInternalServerError)
	if err == nil {
		r.result, r.postedAt, r.editedAt = "posted", db.Now(r.Clock), time.Time{}
	}
	return err
}

func (r *replying) edit(ctx context.Context, key string) error {
	_, err := r.write(ctx, http.MethodPatch, fmt.Sprint("/issues/comments/", r.comment.ID), key, r.comment.User.ID)
	if err == nil {
		r.result, r.editedAt = "edited", db.Now(r.Clock)
	}
	return err
}

func (r *replying) write(ctx context.Context, method, path, key string, authorID int64) (status int, err error) {
	var written comment
	body := r.signed(authorID).mark(key, r.it.todoID, r.words)
	res, err := r.it.Do(ctx, Call{Method: method, Path: r.it.repo + path, Needs: toComment, In: map[string]string{"body": body}, Out: &written})
	if err == nil {
		// Gitea leaves the author out if an edit changes nothing, and the next mark needs it.
		written.User.ID = authorID
		r.comment = written
	}
	return res.Status, err
}

func (r *replying) signed(authorID int64) place {
	return place{r.it.ownerID, r.it.repoID, r.it.number, authorID}
}

// search looks for what an earlier call posted and did not live to record. Anyone can copy
// a mark, so it counts only from the token's user, or from the author that it was made for.
func (r *replying) search(ctx context.Context, key string, me int64) (found bool, err error) {
	// The day allows for the forge's clock.
	since := r.triedAt.Add(-24 * time.Hour).UTC().Format(time.RFC3339)
	for page := 1; page <= maxCommentPages; page++ {
		var comments []comment
		path := fmt.Sprintf("%s/issues/%s/comments?since=%s&per_page=100&page=%d", r.it.repo, r.it.number, since, page)
		res, err := r.it.Do(ctx, Call{Method: http.MethodGet, Path: path, Needs: toComment, Out: &comments, MaxBody: 4 * maxJSON})
		if res.Cut {
			break
		} else if err != nil {
			return false, err
		}
		for _, c := range comments {
			if strings.HasPrefix(c.Body, markStart+r.it.todoID+" ") && (c.User.ID == me || r.signed(c.User.ID).made(key, c.Body)) {
				r.comment, r.postedAt = c, r.triedAt
				return true, nil
			}
		}
		if !r.it.IsGitHub() || len(comments) < 100 { // Gitea sends them all at once
			return false, nil
		}
	}
	return false, fault.New(fault.Conflict, "the subject has too many comments to tell whether the todo has its reply already")
}
