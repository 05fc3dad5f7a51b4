// Package connection keeps connections: an owner's credentials for outside services.
// A secret goes in and is used, and never comes out.
package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/account/owner"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/egress"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/id"
	"github.com/switchboard/switchboard/internal/platform/secret"
)

const perOwner = 50

// loginSuffix keeps a sealed login from opening as its row's secret.
const loginSuffix = " login"

// Connection is a server and a sealed secret for it.
type Connection struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	Kind       string    `json:"kind"`
	AccountKey string    `json:"account_key" doc:"The server's base URL."`
	HasSecret  bool      `json:"has_secret"`
	HasLogin   bool      `json:"has_login,omitempty"`
	CreatedAt  time.Time `json:"created_at"`
	RotatedAt  time.Time `json:"rotated_at,omitzero"`

	sealed, sealedLogin []byte
}

const selectConnections = `SELECT id, name, kind, account_key, secret IS NOT NULL, login IS NOT NULL, created_at, rotated_at, secret, login FROM connections `

func (c *Connection) fields() []any {
	return []any{&c.ID, &c.Name, &c.Kind, &c.AccountKey, &c.HasSecret, &c.HasLogin, &c.CreatedAt, &c.RotatedAt, &c.sealed, &c.sealedLogin}
}

// Connections is the connections of one instance. They belong to an owner and not to
// an endpoint, so an agent that is granted the verbs reaches all of its owner's.
type Connections struct {
	DB     *db.DB
	Clock  clockwork.Clock
	Box    *secret.Box
	Client *egress.Client
	// Users are asked before a deletion, so whoever starts to use a connection must have locked its owner.
	Users []User
	// Rotated is called in the transaction that stores a connection's new secret.
	Rotated func(ctx context.Context, tx *db.Tx, ownerID, connectionID string) error
}

// User names something that needs a connection, or returns "".
type User func(ctx context.Context, tx *db.Tx, ownerID string, c Connection) (string, error)

// Ref picks a connection.
type Ref struct {
	Name string `json:"name" doc:"The connection's name or id."`
}

// Opened is a connection that is ready to be called.
type Opened struct {
	Connection
	Service *sink.Kind
	Account sink.Account
}

// Open returns one of the owner's connections, by name or id, with its secret.
func (v *Connections) Open(ctx context.Context, q db.Querier, ownerID, nameOrID string) (Opened, error) {
	c, err := db.One(ctx, q, (*Connection).fields, selectConnections+`WHERE owner_id = $1 AND $2 IN (id, name)`, ownerID, strings.ToLower(nameOrID))
	if err != nil {
		return Opened{}, db.Or(err, fault.Missing("connection"))
	}
	opened := Opened{Connection: c, Account: sink.Account{BaseURL: c.AccountKey}}
	opened.Service, err = sink.Lookup(c.Kind)
	if err == nil && c.HasSecret {
		opened.Account.Secret, err = v.unseal(c.ID, c.sealed, "secret", c.Name)
	}
	if err == nil && c.HasLogin {
		opened.Account.Login, err = v.unseal(c.ID+loginSuffix, c.sealedLogin, "login", c.Name+" --ask-login")
	}
	return opened, err
}

func (v *Connections) unseal(row string, sealed []byte, what, rotateArgs string) (string, error) {
	plain, err := v.Box.Open(row, sealed)
	if errors.Is(err, secret.ErrLost) {
		err = fmt.Errorf("%w: %w", fault.New(fault.Conflict, "the connection's %s was %v; give it again with: switchboard connection rotate %s", what, secret.ErrLost, rotateArgs), err)
	}
	return plain, err
}

// openToReplace is Open for a caller who does not need the secret, which may be lost.
func (v *Connections) openToReplace(ctx context.Context, q db.Querier, ownerID, nameOrID string) (Opened, error) {
	c, err := v.Open(ctx, q, ownerID, nameOrID)
	if errors.Is(err, secret.ErrLost) {
		err = nil
	}
	return c, err
}

// CreateInput describes a new connection.
type CreateInput struct {
	Name       string `json:"name" doc:"Up to 64 letters, digits, dots, dashes and underscores."`
	Kind       string `json:"kind" doc:"gotify, apprise or ntfy for sinks, cairn for digests, or github or gitea (and Forgejo) for webhooks."`
	AccountKey string `json:"account_key" doc:"The server's base URL. It must be https and public, unless the operator allows more."`
	Secret     string `json:"secret,omitempty" writeOnly:"true" doc:"Gotify: an application's token. ntfy: a token, if it needs one. Cairn, GitHub and Gitea: a token. Apprise: its URLs, unless sinks use a configuration key. Never returned."`
	Login      string `json:"login,omitempty" writeOnly:"true" doc:"Apprise: user:password, if the server asks for Basic Auth. Never returned."`
}

var errOwnersOnly = fault.New(fault.Forbidden, "only the owner may create, change or delete a connection to a forge")

// openToChange is Open for a caller who will change or delete the connection.
func (v *Connections) openToChange(ctx context.Context, q db.Querier, who access.Caller, nameOrID string) (Opened, error) {
	c, err := v.openToReplace(ctx, q, who.OwnerID(), nameOrID)
	if err == nil && c.Service.API != nil && !who.IsOwner() {
		return Opened{}, errOwnersOnly
	}
	return c, err
}

// Create stores a connection. Several may share a server.
func (v *Connections) Create(ctx context.Context, who access.Caller, in CreateInput) (Connection, error) {
	if kind, _ := sink.Lookup(in.Kind); kind != nil && kind.API != nil && !who.IsOwner() {
		return Connection{}, errOwnersOnly
	}
	c, err := v.Draft(ctx, in)
	if err != nil {
		return Connection{}, err
	}
	return c.Connection, v.DB.Tx(ctx, func(tx *db.Tx) error { return v.insert(ctx, tx, who.OwnerID(), c.Connection) })
}

// Draft checks a new connection and stores nothing. It may wait for DNS, so
// call it outside a transaction.
func (v *Connections) Draft(ctx context.Context, in CreateInput) (Opened, error) {
	name, err := endpoint.CleanName("name", in.Name)
	if err != nil {
		return Opened{}, err
	}
	kind, err := sink.Lookup(in.Kind)
	if err != nil {
		return Opened{}, err
	}
	if strings.ContainsAny(in.AccountKey, "?#") {
		return Opened{}, fault.Invalid("account_key", "must be the server's own URL, with no query; a token goes in secret")
	}
	if u, err := url.Parse(in.AccountKey); err == nil && u.User != nil && kind.TakesLogin {
		return Opened{}, fault.Invalid("account_key", "must be the server's own URL; a user and password go in login")
	}
	base, err := v.Client.Check(ctx, "account_key", in.AccountKey)
	if err != nil {
		return Opened{}, err
	}
	now := db.Now(v.Clock)
	c := Connection{ID: id.New("cn", now), Name: name, Kind: kind.Name, AccountKey: strings.TrimRight(base, "/"), CreatedAt: now}
	err = cmp.Or(v.seal(&c, kind, in.Secret), v.sealLogin(&c, kind, in.Login))
	return Opened{c, kind, sink.Account{BaseURL: c.AccountKey, Secret: in.Secret, Login: in.Login}}, err
}

func (v *Connections) insert(ctx context.Context, tx *db.Tx, ownerID string, c Connection) error {
	if err := owner.MakeRoom(ctx, tx, ownerID, "connection", c.Name, perOwner); err != nil {
		return err
	}
	v.Box.RequireCurrentKey(tx)
	tx.Exec(`INSERT INTO connections (id, owner_id, name, kind, account_key, secret, login, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
		c.ID, ownerID, c.Name, c.Kind, c.AccountKey, c.sealed, c.sealedLogin, c.CreatedAt)
	return nil
}

// Provide stores a draft for a new sink, and returns the name that it got. It
// takes the place of an unused connection of its name to the same server, such as
// a deleted sink leaves behind, unless that would lose a secret. It steps around
// any other with a number. tx must have locked the owner.
func (v *Connections) Provide(ctx context.Context, tx *db.Tx, ownerID string, draft Opened) (string, error) {
	c := draft.Connection
	for n := 2; ; n++ {
		old, err := v.openToReplace(ctx, tx, ownerID, c.Name)
		if fault.Is(err, fault.NotFound) {
			return c.Name, v.insert(ctx, tx, ownerID, c)
		} else if err != nil {
			return "", err
		}
		user, err := v.userOf(ctx, tx, ownerID, old.Connection)
		if err != nil {
			return "", err
		}
		if user == "" && old.Kind == c.Kind && old.AccountKey == c.AccountKey && (c.HasSecret || !old.HasSecret) && (c.HasLogin || !old.HasLogin) {
			tx.Exec(`DELETE FROM connections WHERE id = $1`, old.ID)
			return c.Name, v.insert(ctx, tx, ownerID, c)
		}
		c.Name = fmt.Sprintf("%.60s-%d", draft.Name, n) // a name has at most 64 characters
	}
}

// Sealed is what a new encryption key must seal again.
var Sealed = []secret.Column{{Table: "connections", Name: "secret"}, {Table: "connections", Name: "login", Suffix: loginSuffix}}

// LoseSecrets is for when the encryption key is gone.
func LoseSecrets(tx *db.Tx) {
	tx.Exec(`UPDATE connections SET secret = $1 WHERE secret IS NOT NULL`, secret.Lost)
	tx.Exec(`UPDATE connections SET login = $1 WHERE login IS NOT NULL`, secret.Lost)
}

func (v *Connections) seal(c *Connection, kind *sink.Kind, plain string) error {
	c.HasSecret, c.sealed = plain != "", nil
	if c.HasSecret {
		c.sealed = v.Box.Seal(c.ID, plain)
	}
	return kind.CheckAccount(sink.Account{BaseURL: c.AccountKey, Secret: plain})
}

func (v *Connections) sealLogin(c *Connection, kind *sink.Kind, plain string) error {
	c.HasLogin, c.sealedLogin = plain != "", nil
	if c.HasLogin {
		c.sealedLogin = v.Box.Seal(c.ID+loginSuffix, plain)
	}
	return kind.CheckLogin(plain)
}

// List is all of an owner's connections.
type List struct {
	Connections []Connection `json:"connections"`
}

// List returns the owner's connections by name.
func (v *Connections) List(ctx context.Context, who access.Caller, _ struct{}) (List, error) {
	found, err := db.All(ctx, v.DB, (*Connection).fields, selectConnections+`WHERE owner_id = $1 ORDER BY name`, who.OwnerID())
	return List{found}, err
}

// RotateInput is a connection's new secret, its new login, or both.
type RotateInput struct {
	Ref
	Secret      *string `json:"secret,omitempty" writeOnly:"true" doc:"As in create_connection. Required unless the login changes."`
	Login       string  `json:"login,omitempty" writeOnly:"true" doc:"As in create_connection. Left out, it stays."`
	RemoveLogin bool    `json:"remove_login,omitempty" doc:"Send no login from now on."`
}

// Rotate replaces the secret in place, so whatever uses the connection goes on.
// The URL cannot be changed: that would send the secret somewhere new.
func (v *Connections) Rotate(ctx context.Context, who access.Caller, in RotateInput) (Connection, error) {
	c, err := v.openToChange(ctx, v.DB, who, in.Name)
	if err != nil {
		return Connection{}, err
	}
	changesLogin := in.Login != "" || in.RemoveLogin
	switch {
	case in.Login != "" && in.RemoveLogin:
		err = fault.Invalid("remove_login", "cannot go with a login")
	case in.Secret != nil:
		err = v.seal(&c.Connection, c.Service, *in.Secret)
	case !changesLogin:
		err = fault.Invalid("secret", "is required")
	}
	if err == nil && changesLogin {
		err = v.sealLogin(&c.Connection, c.Service, in.Login)
	}
	if err != nil {
		return Connection{}, err
	}
	c.RotatedAt = db.Now(v.Clock)
	return c.Connection, v.DB.Tx(ctx, func(tx *db.Tx) error {
		v.Box.RequireCurrentKey(tx)
		// Each is written only if given, so two rotations at once keep both.
		if in.Secret != nil {
			tx.Exec(`UPDATE connections SET secret = $2, rotated_at = $3 WHERE id = $1`, c.ID, c.sealed, c.RotatedAt)
		}
		if changesLogin {
			tx.Exec(`UPDATE connections SET login = $2, rotated_at = $3 WHERE id = $1`, c.ID, c.sealedLogin, c.RotatedAt)
		}
		return v.Rotated(ctx, tx, who.OwnerID(), c.ID)
	})
}

// Delete removes a connection that nothing uses.
func (v *Connections) Delete(ctx context.Context, who access.Caller, in Ref) error {
	return owner.Locked(ctx, v.DB, who.OwnerID(), func(tx *db.Tx) error {
		c, err := v.openToChange(ctx, tx, who, in.Name)
		if err != nil {
			return err
		}
		user, err := v.userOf(ctx, tx, who.OwnerID(), c.Connection)
		if user != "" {
			return fault.New(fault.Conflict, "the connection is in use by %s; delete that first, or give it another", user)
		}
		tx.Exec(`DELETE FROM connections WHERE id = $1`, c.ID)
		return err
	})
}

func (v *Connections) userOf(ctx context.Context, tx *db.Tx, ownerID string, c Connection) (string, error) {
	for _, uses := range v.Users {
		user, err := uses(ctx, tx, ownerID, c)
		if err != nil || user != "" {
			return user, err
		}
	}
	return "", nil
}

// DeleteAll removes a team's connections with the team.
func DeleteAll(_ context.Context, tx *db.Tx, ownerID string) error {
	tx.Exec(`DELETE FROM connections WHERE owner_id = $1`, ownerID)
	return nil
}
