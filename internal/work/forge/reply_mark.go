package forge

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/text"
)

// A reply's first line is its mark: markStart, its todo's id, a keyed hash and markEnd.
const (
	markStart = "<!-- switchboard-reply "
	markEnd   = " -->\n\n"
	keyID     = "replies"
)

// Sealed is what a new encryption key must seal again. The marks' own key stays, and so they stay good.
var Sealed = []secret.Column{{Table: "reply_key", Name: "secret"}}

// LoseSecrets is for when the encryption key is gone. The next reply makes a new key, and earlier ones are no longer known.
func LoseSecrets(tx *db.Tx) { tx.Exec(`DELETE FROM reply_key`) }

// place is where a comment is, and whose. It goes by numbers, which no renaming changes.
type place struct {
	ownerID  string
	repoID   int64
	number   string
	authorID int64
}

// mark returns the whole comment.
func (p place) mark(key, todoID, words string) string {
	mac := hmac.New(sha256.New, []byte(key))
	fmt.Fprintf(mac, "%q %d %q %d %q %s", p.ownerID, p.repoID, p.number, p.authorID, todoID, words)
	return markStart + todoID + " " + hex.EncodeToString(mac.Sum(nil)) + markEnd + words
}

// made reports whether body is just what mark gave for this place.
func (p place) made(key, body string) bool {
	body = strings.TrimSpace(strings.ReplaceAll(body, "\r\n", "\n"))
	line, words, _ := strings.Cut(strings.TrimPrefix(body, markStart), markEnd)
	todoID, _, _ := strings.Cut(line, " ")
	return hmac.Equal([]byte(body), []byte(p.mark(key, todoID, words)))
}

// IsReply reports whether a comment event's payload is about a reply for one of the owner's todos.
// It needs no record of that reply, so the delivery may come before the forge has answered us.
func (v *Verbs) IsReply(ctx context.Context, ownerID string, payload []byte) (bool, error) {
	doc := gjson.Parse(text.Body(payload))
	body := doc.Get("comment.body").Str
	if !strings.HasPrefix(body, markStart) {
		return false, nil
	}
	key, err := v.loadKey(ctx)
	if err != nil {
		return false, db.Or(err, nil)
	}
	return place{ownerID, doc.Get("repository.id").Int(), doc.Get("issue.number").String(), doc.Get("comment.user.id").Int()}.made(key, body), nil
}

// loadKey reads the instance's key once. Before the first reply there is no row.
func (v *Verbs) loadKey(ctx context.Context) (string, error) {
	if key := v.key.Load(); key != nil {
		return *key, nil
	}
	sealed, err := db.Value[[]byte](ctx, v.DB, `SELECT secret FROM reply_key WHERE id = $1`, keyID)
	if err != nil {
		return "", err
	}
	key, err := v.Box.Open(keyID, sealed)
	if err == nil {
		v.key.Store(&key)
	}
	return key, err
}

func (v *Verbs) makeKey(ctx context.Context) (string, error) {
	if key, err := v.loadKey(ctx); !errors.Is(err, db.ErrNoRows) {
		return key, err
	}
	err := v.DB.Tx(ctx, func(tx *db.Tx) error {
		v.Box.RequireCurrentKey(tx)
		tx.Exec(`INSERT INTO reply_key (id, secret) VALUES ($1, $2) ON CONFLICT DO NOTHING`, keyID, v.Box.Seal(keyID, secret.NewKey()))
		return nil
	})
	if err != nil {
		return "", err
	}
	return v.loadKey(ctx)
}
