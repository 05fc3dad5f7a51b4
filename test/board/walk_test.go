package board_test

import (
	"net/http"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestTheWalkTouchesOnlyItsSample(t *testing.T) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		b, e := o.AsGuest(), o.Vend()
		for range 10 {
			e.Push(J{"title": "Hello, agent: real work"})
		}
		lacks(t, b.Get("/").Displays(http.StatusOK, "Add a test todo", "--endpoint "+e.Slug+" -- YOUR_AGENT"), "-- cat", "todo claim")

		sample := e.Push(J{"title": "Hello, agent"})
		e.Push()
		lacks(t, b.Get("/").Displays(http.StatusOK, "switchboard todo claim "+sample+" &amp;&amp;\nswitchboard todo complete "+sample+"<"), "-- cat")
		o.Do("POST /todos/"+sample+"/claim", nil).OK()
		o.Do("POST /todos/"+sample+"/complete", nil).Has(J{"state": "done"})
		o.Do("GET /todos?state=pending", nil).Has(J{"todos.#": 11})
	})
}

func TestTheSampleNamesOneOfSeveralQueues(t *testing.T) {
	testbed.Each(t, func(_ *testing.T, bed *testbed.Bed) {
		o := bed.Start().Owner()
		o.Vend(J{"queues": []string{"inbox", "reviews"}})
		o.AsGuest().Get("/").Displays(http.StatusOK, `name="queue" value="inbox"`)
	})
}
