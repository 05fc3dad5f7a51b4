package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// modelRun is one time that the model was set to work.
type modelRun struct {
	deed      *deed
	start     time.Duration
	read      int
	overlaps  bool
	succeeded bool
}

// replay plays GitHub and the model for one contender, and notes what the model is asked.
// So the counts owe nothing to what a contender says of itself.
type replay struct {
	script
	forge forge
	// playing is closed once play has set the fields below.
	playing    chan struct{}
	ctx        context.Context
	fail       context.CancelCauseFunc
	addr, path string
	accepted   int
	began      time.Time

	mu     sync.Mutex
	random random
	// sent is by id, and busy counts the runs on each pull request.
	sent    []*deed
	busy    map[int]int
	runs    []*modelRun
	refused int
	bytes   int
}

func (r *replay) now() time.Duration { return time.Since(r.began) * daySpeed }

// play sends the day to a URL that answers with the status accepted, and returns once the last deed has had its time.
func (r *replay) play(ctx context.Context, addr, path string, accepted int) error {
	r.mu.Lock()
	r.ctx, r.fail = context.WithCancelCause(ctx)
	r.addr, r.path, r.accepted, r.began = addr, path, accepted, time.Now()
	r.random, r.busy = newRandom(), map[int]int{}
	r.mu.Unlock()
	close(r.playing)
	defer r.fail(nil)
	for _, d := range r.deeds {
		r.do(d)
	}
	return sleep(r.ctx, patience/daySpeed)
}

// do delivers a deed when its time has come.
func (r *replay) do(d *deed) {
	if sleep(r.ctx, (d.at-r.now())/daySpeed) != nil {
		return
	}
	r.mu.Lock()
	c, err := r.forge.deliveryOf(d, len(r.sent), r.random)
	r.sent, r.bytes = append(r.sent, d), r.bytes+c.meanSize()
	r.mu.Unlock()
	if err == nil {
		err = r.send(c)
	}
	if err != nil {
		r.fail(fmt.Errorf("the delivery of %+v: %w", *d, err))
	}
}

func (r *replay) send(c *corpus) error {
	ctx, cancel := context.WithTimeout(r.ctx, answerTimeout)
	defer cancel()
	w, err := dial(ctx, r.addr)
	if err != nil {
		return err
	}
	defer w.close()
	_, err = w.exchange(newDeliveries(r.addr, []string{r.path}, c).appendTo(nil, 0), r.accepted)
	return err
}

// ServeHTTP is the model. It answers with a report of the run. Where an agent is given
// a todo, the model reads all of that but the payload, which its brief stands for.
func (r *replay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	input, _ := io.ReadAll(request.Body) // start refuses a part
	payload, read := gjson.ParseBytes(input), len(input)
	if payload.Get("brief").IsObject() {
		payload = payload.Get("payload")
		read -= len(payload.Raw)
	}
	run, limitedFor := r.start(payload, read)
	if run == nil {
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprintf(w, `{"delay_seconds": %.0f}`, math.Ceil((limitedFor / daySpeed).Seconds()))
		return
	}
	ended := sleep(request.Context(), run.deed.takes/daySpeed)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy[run.deed.pull]--
	if run.succeeded = ended == nil; run.succeeded {
		fmt.Fprintf(w, `{"summary": %q}`, r.random.Words(25))
		go r.comment(run.deed.pull)
	}
}

// start returns no run while the rate limit lasts.
func (r *replay) start(payload gjson.Result, read int) (_ *modelRun, limitedFor time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, id := r.now(), idIn(payload)
	if !payload.Get("sender").Exists() || id >= len(r.sent) {
		r.fail(fmt.Errorf("the model was given %.300s", payload.Raw))
		return nil, 0
	}
	if now >= r.limitFrom && now < r.limitFrom+limitLength {
		r.refused++
		return nil, r.limitFrom + limitLength - now
	}
	d := r.sent[id]
	run := &modelRun{deed: d, start: now, read: read, overlaps: r.busy[d.pull] > 0}
	r.busy[d.pull]++
	r.runs = append(r.runs, run)
	return run, 0
}

// comment posts the agent's answer, and the bot's to that.
func (r *replay) comment(pull int) {
	r.do(&deed{at: r.now(), pull: pull, action: commented, actor: agentLogin, takes: shortestRun})
	if at := r.now() + botDelay; pull == loopingPull && at < loopLength {
		r.do(&deed{at: at, pull: pull, action: commented, actor: botLogin, takes: (shortestRun + longestRun) / 2})
	}
}
