package web

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

const tripCookie = "oidc"

// trip is one tab's single sign-on. Each has a cookie of its own, which ties the
// provider's answer to the browser that asked for it.
type trip struct {
	state string
	// ticket is sealed. The destination is not, so that it outlasts a ticket that is spent or too old.
	ticket, destination string
}

func (t trip) purpose() string {
	return fmt.Sprintf("%s_%.4x", tripCookie, sha256.Sum256([]byte(t.state)))
}

// trip returns the one that the parameter state names. Its ticket is empty if this browser has none.
func (v *visit) trip() trip {
	t := trip{state: v.Query("state")}
	t.ticket, t.destination, _ = strings.Cut(v.cookie(t.purpose()), " ")
	t.destination = v.onBoard(t.destination, "")
	return t
}

// keep returns about how many bytes it takes. A destination that does not fit is left out.
func (v *visit) keep(t trip) int {
	value := t.ticket + " " + t.destination
	if len(url.QueryEscape(value)) > maxCookie || t.destination == "" {
		value = t.ticket
	}
	v.setCookie(t.purpose(), value, returnLife)
	return len(url.QueryEscape(value))
}

// dropOldTrips leaves the newest that fit in room bytes, since a proxy would refuse
// every request of a browser that had abandoned many. Browsers send the oldest first.
func (v *visit) dropOldTrips(room int) {
	prefix, suffix, _ := strings.Cut(v.board.cookieName(tripCookie+"_*"), "*")
	for _, c := range slices.Backward(v.Cookies()) {
		rest, isTrip := strings.CutPrefix(c.Name, prefix)
		piece, isOurs := strings.CutSuffix(rest, suffix)
		if !isTrip || !isOurs {
			continue
		}
		if room -= len(c.Name) + len(c.Value); room < 0 {
			v.setCookiePiece(tripCookie+"_"+piece, "", 0)
		}
	}
}
