package web

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/notify"
	"github.com/switchboard/switchboard/internal/notify/sink"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/vault"
)

type alertType struct {
	Type  notify.Type
	Label string
}

var alertTypes = []alertType{
	{notify.TypeDeadLettered, "Dead letters"},
	{notify.TypeRelayExhausted, "Exhausted relays"},
	{notify.TypeQuarantined, "Quarantined deliveries"},
	{notify.TypeHookDisabled, "Disabled hooks"},
	{notify.TypeQueueStalled, "Stalled queues"},
	{notify.TypeRuleNotify, "Rules that notify"},
	{notify.TypeOwnerNotify, "Messages from agents"},
}

type sinksData struct {
	outlets
	Types []alertType
	// EndpointNames has those that subscriptions pick, by id.
	EndpointNames map[string]string
}

// Takes names the events that a subscription takes.
func (sinksData) Takes(f notify.Filter) string {
	var labels []string
	for _, t := range alertTypes {
		if slices.Contains(f.EventTypes, t.Type) {
			labels = append(labels, strings.ToLower(t.Label))
		}
	}
	if labels == nil {
		return "every event"
	}
	return strings.Join(labels, ", ")
}

// IDs lists the connections of a kind, for data-when.
func (d sinksData) IDs(kind string) string {
	var ids []string
	for _, c := range d.OfKind(kind) {
		ids = append(ids, c.ID)
	}
	return strings.Join(ids, " ")
}

func sinksPage(v *visit) (page, error) {
	o, err := listOutlets(v)
	names := map[string]string{}
	for _, s := range o.Sinks {
		for _, subscription := range s.Subscriptions {
			for _, id := range subscription.EndpointIDs {
				if names[id] == "" && err == nil {
					var e endpoint.Endpoint
					e, err = call[endpoint.Endpoint](v, "get_endpoint", endpoint.Ref{Endpoint: id})
					names[id] = e.Name
				}
			}
		}
	}
	return page{Template: "sinks", Title: "Notifications", Section: "settings", Live: true, Data: sinksData{o, alertTypes, names}}, err
}

// addSink ends with a sink that works or with nothing new, so that the form can
// be put right and sent again. Beside the fields of create_sink it takes:
//
//	_via           a kind of server, or the id of a connection
//	_url, _secret  for a kind, the connection to make
//	_test          keep the sink only if a test arrives
func addSink(v *visit) error {
	form, err := v.form()
	if err != nil {
		return err
	}
	// A browser that gives up on a slow test must not stop the undoing.
	v.Request = v.WithContext(context.WithoutCancel(v.Context()))
	connection := form.Get("_via")
	isNew := slices.Contains(sink.Names(), connection)
	if isNew {
		if connection, err = connectForSink(v, form); err != nil {
			return err
		}
	}
	form.Set("connection", connection)
	if err = addTestedSink(v, form, isNew); err == nil {
		return v.redirect(v.Base() + "settings/notifications")
	}
	if isNew {
		return undoneBy(v, "delete_connection", connection, err)
	}
	return err
}

// connectForSink names the connection after the sink, and steps around one that
// a deleted sink left behind.
func connectForSink(v *visit, form url.Values) (id string, err error) {
	name, err := endpoint.CleanName("name", strings.TrimSpace(form.Get("name")))
	if err != nil {
		return "", err
	}
	list, err := call[vault.List](v, "list_connections", struct{}{})
	if err != nil {
		return "", err
	}
	name = vault.FreeName(name, func(name string) bool {
		return slices.ContainsFunc(list.Connections, func(c vault.Connection) bool { return c.Name == name })
	})
	in := vault.CreateInput{Name: name, Kind: form.Get("_via"), AccountKey: form.Get("_url"), Secret: form.Get("_secret")}
	made, err := call[vault.Connection](v, "create_connection", in)
	return made.ID, err
}

func addTestedSink(v *visit, form url.Values, onNewConnection bool) error {
	if _, err := v.runForm(v.board.ops["create_sink"], form); err != nil || !form.Has("_test") {
		return err
	}
	trial, err := call[notify.Trial](v, "test_sink", notify.Ref{Name: form.Get("name")})
	if onNewConnection {
		trial = trial.Undone()
	}
	switch {
	case trial.OK:
		return nil
	case err == nil:
		err = fault.New(fault.InvalidArgument, "the test failed (%s), so nothing was kept: %s", trial.Error, trial.Detail)
	}
	return undoneBy(v, "delete_sink", form.Get("name"), err)
}

// undoneBy deletes what a refused form had made, and returns the refusal.
func undoneBy(v *visit, operation, name string, refusal error) error {
	if _, err := call[op.Deleted](v, operation, map[string]string{"name": name}); err != nil {
		return &fault.Error{Code: fault.Internal, Cause: err, Message: "the sink was only half made; load the page again, and delete what is left of it"}
	}
	return refusal
}
