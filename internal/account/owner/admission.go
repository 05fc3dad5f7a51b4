package owner

import (
	"context"

	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Admission is what decides whether a person may still come in.
type Admission struct {
	// listedAs is the address that the operator's list let them in by, if it did.
	listedAs string
	// Disabled is set if the operator has shut them out.
	Disabled bool `json:"disabled,omitempty"`
}

// AdmissionOf is the columns for Admission.Fields, of the person with the id.
func AdmissionOf(id string) string {
	return `(SELECT listed_as FROM owners p WHERE p.id = ` + id + `), (SELECT disabled FROM owners p WHERE p.id = ` + id + `)`
}

// Fields returns the places for the columns listed_as and disabled.
func (a *Admission) Fields() []any { return []any{&a.listedAs, &a.Disabled} }

var errUnlisted = fault.New(fault.Forbidden, "your address is no longer on this server's list; ask its operator about SWITCHBOARD_OIDC_ALLOW")

// Admits refuses a person who is disabled, or whom the list let in and no longer
// names. It runs on every request, since a session or a key could otherwise last for ever.
func (o *Owners) Admits(a Admission) error {
	switch {
	case a.Disabled:
		return fault.New(fault.Forbidden, "your account is disabled; ask this server's operator")
	case a.listedAs != "" && o.Listed != nil && !o.Listed(a.listedAs):
		return errUnlisted
	}
	return nil
}

// SetDisabled shuts a person out, or lets them in again. It deletes nothing, and their endpoints keep running.
func (o *Owners) SetDisabled(ctx context.Context, personID string, disabled bool) error {
	_, err := o.DB.Exec(ctx, `UPDATE owners SET disabled = $2 WHERE id = $1`, personID, disabled)
	return err
}
