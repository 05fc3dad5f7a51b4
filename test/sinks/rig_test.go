package sinks_test

import (
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

const board = "https://switchboard.example/tools/x"

// rig is a server with one owner, whose agent may do everything.
type rig struct {
	testbed.Owner
	bed      *testbed.Bed
	server   *testbed.Server
	endpoint testbed.Endpoint
	agent    testbed.Agent
}

func newRig(bed *testbed.Bed, settings ...testbed.Settings) rig {
	r := rig{bed: bed, server: bed.Start(append(settings, testbed.Settings{"BASE_URL": board})...)}
	r.Owner = r.server.Owner()
	r.endpoint = r.Vend(J{"verbs": []string{"work", "webhooks", "notifications", "connections"}, "max_attempts": 1})
	r.agent = r.endpoint.Connect()
	return r
}

func each(t *testing.T, test func(*testing.T, rig)) {
	t.Helper()
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) { test(t, newRig(bed)) })
}

// onSQLite is for what no database can change.
func onSQLite(t *testing.T) rig {
	t.Helper()
	return newRig(testbed.OnSQLite(t))
}

func (r rig) connect(name, kind, url, secret string) testbed.Answer {
	return r.Do("POST /connections", J{"name": name, "kind": kind, "account_key": url, "secret": secret})
}

// add makes a connection and a sink of one name.
func (r rig) add(name, kind, url, secret string, options J) testbed.Answer {
	r.T.Helper()
	r.connect(name, kind, url, secret).OK()
	return r.Do("POST /sinks", J{"name": name, "kind": kind, "connection": name, "options": options}).OK()
}

func (r rig) test(sink string) testbed.Answer { return r.Do("POST /sinks/"+sink+"/test", nil) }

func (r rig) probe(connection string) testbed.Answer {
	return r.Do("POST /connections/"+connection+"/test", nil)
}

// say has the agent send a message, and waits until every sink has had its try.
func (r rig) say(title, severity string) {
	r.T.Helper()
	r.agent.Call("notify_owner", J{"title": title, "severity": severity}).OK()
	r.settle()
}

// settle waits until every notification has been tried, and no call is open.
func (r rig) settle() {
	r.T.Helper()
	testbed.Eventually(r.T, "the sinks are idle", func() bool {
		return r.bed.Count(`SELECT COUNT(*) FROM notifications WHERE state = 'pending' AND due_at <= $1`, r.bed.Clock.Now()) == 0
	})
}

// latest is a sink's newest notification.
func (r rig) latest(sink string) testbed.Answer {
	r.T.Helper()
	a := r.Do("GET /notifications?sink="+sink, nil).OK()
	a.Result = a.Get("notifications.0")
	return a
}

// settings is all that the owner has set up.
func (r rig) settings() string {
	return r.Do("GET /connections", nil).OK().Raw + r.Do("GET /sinks", nil).OK().Raw
}
