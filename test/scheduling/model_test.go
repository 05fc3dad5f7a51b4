package scheduling_test

import (
	"cmp"
	"slices"
	"time"
)

// This file is the documented rules of scheduling, in their simplest form. It
// stores no turns: whether a todo is pending is worked out from all the others.

// The phases of a todo. Those of a wait for a time are named as their causes are.
const (
	inLine    = "in line"
	debounced = "debounce"
	scheduled = "scheduled"
	postponed = "postponed"
	retrying  = "retrying"
	claimed   = "claimed"
	dead      = "dead"
	done      = "done"
	canceled  = "canceled"
)

const (
	maxAttempts = 3
	quietFor    = 30 * time.Second
)

// where is a subject on an endpoint.
type where struct {
	endpoint int
	subject  string
}

type modelTodo struct {
	id string
	where
	queue    string
	priority int
	parallel bool

	// fromForge is set if a delivery made it, and replaceable if by latest or debounce.
	fromForge, replaceable, comment bool
	happened                        time.Time

	phase, cause              string
	joined, until, quietSince time.Time
	attempt, releases, claims int
	lease                     run
	ttl                       time.Duration
	// spared is set from an outage until its worker is heard from.
	spared bool
}

func (t *modelTodo) is(phases ...string) bool { return slices.Contains(phases, t.phase) }

func (t *modelTodo) open() bool { return !t.is(dead, done, canceled) }

func (t *modelTodo) become(phase, cause string, until time.Time) {
	t.phase, t.cause, t.until = phase, cause, until
}

// cutOff is a canceled run.
type cutOff struct {
	todo *modelTodo
	where
	lease run
	until time.Time
	// spared is set if an outage came after the cancel.
	spared bool
}

type model struct {
	now     time.Time
	back    time.Time // the end of the last outage
	cap     int
	todos   []*modelTodo
	cutOffs []*cutOff
	// newest is by subject and queue, with no queue for cancel.
	newest      map[[2]string]time.Time
	firstClaims map[where][]time.Time
	// waived is set from an owner's retry until the next claim that counts.
	waived map[where]bool
}

// view is a todo as callers see it.
type view struct {
	state, cause string
	until        time.Time
}

func (m *model) view(t *modelTodo) view {
	switch t.phase {
	case debounced, scheduled, postponed:
		return view{"waiting", t.phase, t.until}
	case retrying, dead:
		return view{"failed", t.cause, t.until}
	case inLine:
	default:
		return view{t.phase, t.cause, t.until}
	}
	if t.subject != "" && !t.parallel && m.outOfTurn(t) {
		return view{state: "waiting", cause: "subject"}
	}
	if claims := m.firstClaims[t.where]; t.fromForge && t.claims == 0 && m.cap > 0 && len(claims) >= m.cap && !m.waived[t.where] {
		if room := claims[len(claims)-m.cap].Add(time.Hour); room.After(m.now) {
			return view{"waiting", "subject_cap", room}
		}
	}
	return view{state: "pending"}
}

func (m *model) outOfTurn(t *modelTodo) bool {
	blocks := func(o *modelTodo) bool {
		ahead := cmp.Or(cmp.Compare(o.priority, t.priority), o.joined.Compare(t.joined), cmp.Compare(o.id, t.id)) < 0
		return o.where == t.where && !o.parallel && (o.is(claimed) || o.queue == t.queue && o.is(inLine, postponed, retrying) && ahead)
	}
	return slices.ContainsFunc(m.todos, blocks) || slices.ContainsFunc(m.cutOffs, func(c *cutOff) bool { return c.where == t.where })
}

// next is what claim_next takes, or nil. The todos are kept oldest first.
func (m *model) next(endpoint int, queues []string) (next *modelTodo) {
	for _, t := range m.todos {
		if t.endpoint == endpoint && slices.Contains(queues, t.queue) && m.view(t).state == "pending" && (next == nil || t.priority < next.priority) {
			next = t
		}
	}
	return next
}

// arrive puts a new todo in line, which ends the postponements on its subject.
func (m *model) arrive(t *modelTodo, at time.Time) {
	t.joined = at
	for _, o := range m.todos {
		if o == t || t.subject != "" && o.where == t.where && o.is(postponed) {
			o.become(inLine, "", time.Time{})
		}
	}
}

func (m *model) add(t *modelTodo, notBefore time.Time) {
	m.todos = append(m.todos, t)
	if notBefore.After(m.now) {
		t.become(scheduled, "", notBefore)
	} else {
		m.arrive(t, m.now)
	}
}

// action is a rule's. It has no queue if it drops.
type action struct {
	queue                              string
	priority                           int
	parallel, latest, debounce, cancel bool
}

// deliver returns the delivery's todo, or nil if it makes none.
func (m *model) deliver(d delivery, a action) *modelTodo {
	t := &modelTodo{
		where: where{0, pull(d.pull)}, queue: a.queue, priority: a.priority, parallel: a.parallel,
		fromForge: true, replaceable: a.latest || a.debounce, comment: d.comment, happened: d.at, quietSince: m.now,
	}
	newer := func(at time.Time) bool { return !d.at.IsZero() && at.After(d.at) }
	remember := func(queue string) {
		if key := [2]string{t.subject, queue}; d.at.After(m.newest[key]) {
			m.newest[key] = d.at
		}
	}
	supersedes := t.replaceable && !d.comment
	if supersedes && (newer(m.newest[[2]string{t.subject, a.queue}]) || newer(m.newest[[2]string{t.subject, ""}])) {
		return nil
	}
	alike := func(o *modelTodo) bool { return o.replaceable && o.where == t.where && o.queue == t.queue }
	if a.debounce {
		waiting := slices.DeleteFunc(slices.Clone(m.todos), func(o *modelTodo) bool { return !alike(o) || !o.is(debounced) })
		for _, o := range waiting {
			t.quietSince = earlier(t.quietSince, o.quietSince)
		}
		for _, o := range append(waiting, t) {
			o.become(debounced, "", earlier(m.now.Add(quietFor), t.quietSince.Add(10*quietFor)))
		}
	}
	for _, o := range m.todos {
		switch {
		case !o.open() || newer(o.happened):
		case supersedes && alike(o) && !o.comment && !o.is(claimed):
			m.cancel(o, "superseded")
		case a.cancel && o.fromForge && o.subject == t.subject:
			m.cancel(o, "withdrawn")
		}
	}
	if supersedes {
		remember(a.queue)
	}
	if a.cancel {
		remember("")
	}
	if a.queue == "" {
		return nil
	}
	m.todos = append(m.todos, t)
	if !a.debounce {
		m.arrive(t, m.now)
	}
	return t
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func (m *model) claim(t *modelTodo, token string, ttl time.Duration) {
	if t.fromForge && t.claims == 0 && m.cap > 0 {
		m.firstClaims[t.where], m.waived[t.where] = append(m.firstClaims[t.where], m.now), false
	}
	t.attempt, t.claims, t.lease, t.ttl = t.attempt+1, t.claims+1, run{t.id, token}, ttl
	t.spared = false
	t.become(claimed, "", m.now.Add(ttl))
}

func (m *model) fail(t *modelTodo) {
	if t.attempt >= maxAttempts {
		t.become(dead, "attempts_exhausted", time.Time{})
	} else {
		t.become(retrying, "", m.now.Add(30*time.Second<<(t.attempt-1)))
	}
}

func (m *model) release(t *modelTodo, delay time.Duration) {
	switch {
	case delay > 0:
		t.become(postponed, "", m.now.Add(delay))
	case t.releases == 5:
		m.fail(t)
		return
	default:
		t.releases++
		t.become(inLine, "", time.Time{})
	}
	t.attempt--
}

func (m *model) cancel(t *modelTodo, cause string) {
	if t.is(claimed) && t.subject != "" && !t.parallel {
		if grace := m.back.Add(t.ttl); t.spared && grace.After(t.until) {
			t.until = grace
		}
		m.cutOffs = append(m.cutOffs, &cutOff{t, t.where, t.lease, t.until, false})
	}
	t.become(canceled, cause, time.Time{})
}

// retry is the owner's, and reports whether it is allowed.
func (m *model) retry(t *modelTodo, endpoint int, queue string) bool {
	seen, moved := m.view(t), endpoint != t.endpoint || queue != t.queue
	if seen.state == "pending" || t.is(claimed) || seen.cause == "subject" {
		return false
	}
	if seen.cause == "subject_cap" && !moved {
		m.waived[t.where] = true
	}
	t.endpoint, t.queue, t.replaceable, t.attempt, t.releases = endpoint, queue, t.replaceable && !moved, 0, 0
	if t.is(debounced, scheduled) {
		m.arrive(t, m.now)
	} else if moved || !t.open() {
		t.joined = m.now
	}
	t.become(inLine, "", time.Time{})
	return true
}

// outage has just ended.
func (m *model) outage(end time.Time) {
	m.back = end
	for _, t := range m.todos {
		t.spared = true
	}
	for _, c := range m.cutOffs {
		c.spared = true
	}
}

// catchUp ends all that has run out by now.
func (m *model) catchUp() {
	for _, c := range m.cutOffs {
		if c.spared && !c.until.After(m.now) {
			c.until = m.back.Add(time.Minute)
		}
	}
	m.cutOffs = slices.DeleteFunc(m.cutOffs, func(c *cutOff) bool { return !c.until.After(m.now) })
	for _, t := range m.todos {
		switch {
		case t.until.IsZero() || t.until.After(m.now):
		case t.is(debounced, scheduled):
			m.arrive(t, t.until)
		case t.is(claimed) && t.spared && m.back.Add(t.ttl).After(m.now):
			t.until = m.back.Add(t.ttl)
		case t.is(claimed) && t.spared:
			t.attempt--
			t.become(inLine, "", time.Time{})
		case t.is(claimed) && t.attempt >= maxAttempts:
			t.become(dead, "lease_expired", time.Time{})
		default:
			t.become(inLine, "", time.Time{})
		}
	}
}
