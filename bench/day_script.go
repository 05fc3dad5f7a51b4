package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Times in this file are the day's own, which pass daySpeed times as fast as real ones.
const (
	daySpeed     = 30
	pullRequests = 40
	// dayLength is what is left of a day once each pause in a pull request's life is cut to
	// longestPause. No pull request waits for another, so their lives are laid side by side.
	dayLength    = time.Hour
	longestPause = 15 * time.Minute
	// patience is how long work may wait. What is out of date by then needs no run.
	patience = 10 * time.Minute

	shortestRun, longestRun = time.Minute, 3 * time.Minute
	// The gaps in a burst of pushes lie between these, evenly on a logarithmic scale.
	shortestGap, longestGap = 5 * time.Second, 3 * time.Minute
	// discussion is the time from a burst's first push in which people comment.
	discussion = 5 * time.Minute
	// limitLength is the share of dayLength that 40 minutes are of ten working hours.
	limitLength = 4 * time.Minute

	// On this pull request a bot answers each comment of the agent's, until a person closes it.
	loopingPull = 1
	loopLength  = 40 * time.Minute
	botDelay    = 15 * time.Second

	agentLogin, botLogin = "review-agent", "helper-bot[bot]"
)

var people = []string{"ada", "bo", "cy", "di", "eli", "fay"}

// The actions of GitHub's events pull_request and issue_comment.
const (
	opened    = "opened"
	pushed    = "synchronize"
	closed    = "closed"
	commented = "created"
)

// deed is something that is done to a pull request, and so one delivery.
type deed struct {
	at            time.Duration
	pull          int
	action, actor string
	// takes is the length of a run for it.
	takes time.Duration
}

// script is what people do in a day, whatever serves them. The comments of the agent and the bot are not in it.
type script struct {
	deeds     []*deed // in the order of their times
	limitFrom time.Duration
}

func between(r random, low, high time.Duration) time.Duration {
	return low + time.Duration(r.rng.Int64N(int64(high-low)))
}

func newScript(seed uint64) script {
	r := random{rand.New(rand.NewPCG(seed, 0))}
	s := script{limitFrom: between(r, dayLength/6, dayLength*5/6)}
	s.deeds = []*deed{{pull: loopingPull, action: opened, actor: people[0]}, {at: loopLength, pull: loopingPull, action: closed, actor: people[0]}}
	for pull := loopingPull + 1; pull <= pullRequests; pull++ {
		deeds, length := lifeOf(r, pull)
		start := between(r, 0, max(dayLength-length, time.Second))
		for _, d := range deeds {
			d.at += start
		}
		s.deeds = append(s.deeds, deeds...)
	}
	for _, d := range s.deeds {
		d.takes = between(r, shortestRun, longestRun)
	}
	slices.SortStableFunc(s.deeds, func(a, b *deed) int { return cmp.Compare(a.at, b.at) })
	return s
}

// lifeOf makes up a pull request: one to three bursts of pushes, each with up to two
// comments. One in five is then closed within minutes, and two in five after a pause.
func lifeOf(r random, pull int) (deeds []*deed, length time.Duration) {
	author := pick(r, people)
	add := func(at time.Duration, action, actor string) {
		deeds, length = append(deeds, &deed{at: at, pull: pull, action: action, actor: actor}), max(length, at)
	}
	start, first := time.Duration(0), opened
	for range r.Int(3) {
		add(start, first, author)
		for at := start; r.Int(5) <= 3; { // a burst has 2.5 pushes on average
			at += time.Duration(float64(shortestGap) * math.Pow(float64(longestGap/shortestGap), r.rng.Float64()))
			add(at, pushed, author)
		}
		for range r.Int(3) - 1 {
			add(start+between(r, shortestGap, discussion), commented, pick(r, people))
		}
		start, first = length+longestPause, pushed
	}
	switch r.Int(5) {
	case 1:
		add(length+between(r, shortestGap, longestGap), closed, author)
	case 2, 3:
		add(start, closed, author)
	}
	return deeds, length
}

// outdatedBy returns the deed that makes a run for d needless, or nil. Closing does that to
// all that came within patience before it, and a push to the pushes. A close comes first.
func (s script) outdatedBy(d *deed) (by *deed) {
	for _, later := range s.deeds {
		soon := later.pull == d.pull && later.at > d.at && later.at < d.at+patience
		if soon && (later.action == closed || later.action == pushed && d.action != commented) {
			by = later
		}
	}
	return by
}

// needs returns the deeds that need a run each. So their number is the fewest
// runs that lose nothing, which only one who knew the future could be sure to reach.
func (s script) needs() []*deed {
	return slices.DeleteFunc(slices.Clone(s.deeds), func(d *deed) bool { return d.action == closed || s.outdatedBy(d) != nil })
}
