package web

import (
	"slices"

	"github.com/switchboard/switchboard/internal/alert/connection"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/report/digest"
)

// outlets is where an owner can be alerted. Each of the pages needs both lists.
type outlets struct {
	outbox.SinkList
	connection.List
}

func listOutlets(v *visit) outlets {
	return outlets{read[outbox.SinkList](v, "list_sinks", struct{}{}), read[connection.List](v, "list_connections", struct{}{})}
}

// OfKind returns the connections of any of the kinds.
func (o outlets) OfKind(kinds ...string) []connection.Connection {
	return slices.DeleteFunc(slices.Clone(o.Connections), func(c connection.Connection) bool { return !slices.Contains(kinds, c.Kind) })
}

// ServerOf returns a connection's URL.
func (o outlets) ServerOf(connection string) string {
	for _, c := range o.Connections {
		if c.Name == connection {
			return c.AccountKey
		}
	}
	return connection // it was made between the two lists
}

// SinksOn names the sinks that use a connection.
func (o outlets) SinksOn(connection string) (names []string) {
	for _, s := range o.Sinks {
		if s.Connection == connection {
			names = append(names, s.Name)
		}
	}
	return names
}

// Forges lists the connections through which a webhook can be made at a forge.
func (v *visit) Forges() ([]connection.Connection, error) {
	list, err := call[connection.List](v, "list_connections", struct{}{})
	return outlets{List: list}.OfKind("github", "gitea"), err
}

func connectionsPage(v *visit) page {
	return page{Template: "connections", Title: "Connections", Section: "settings", Data: listOutlets(v)}
}

type digestsData struct {
	outlets
	Digests []digest.Digest
}

// Blank is what the form for a new digest starts with.
func (digestsData) Blank() digest.Digest {
	return digest.Digest{Schedule: "TZ=UTC Mon-Fri 09:00", SkipWhenQuiet: true}
}

func digestsPage(v *visit) page {
	data := digestsData{listOutlets(v), read[digest.List](v, "list_digests", struct{}{}).Digests}
	return page{Template: "digests", Title: "Digests", Section: "settings", Data: data}
}

func deliveryLogPage(v *visit) page {
	in := outbox.LogInput{State: v.Query("state"), Sink: v.Query("sink")}
	in.Cursor = v.cursor()
	var log struct {
		outbox.Log
		Gone bool
	}
	log.Log, log.Gone = readIfThere[outbox.Log](v, "list_notifications", in)
	return page{Template: "delivery_log", Title: "Delivery log", Section: "settings", Data: log}
}
