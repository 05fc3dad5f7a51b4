package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	memoryCap = 256_000_000
	// fullOwners is enough to fill each bound of which one owner may hold only a part.
	fullOwners = 3
	fullFor    = 15 * time.Second
)

// measureMemory fills every bound at once, in a server that the kernel ends if it takes more than the cap.
func (b *bench) measureMemory(ctx context.Context) error {
	all := append(slices.Clone(strains), strain{"the rest", (*neighbor).fillTheRest})
	heading := fmt.Sprintf("Every bound filled by %d owners for %v, under a cap of %s", fullOwners, fullFor, inMegabytes(memoryCap))
	r, err := b.interleave(ctx, heading, turnsOf(b.products(), "", func(s contender) (got []reading, err error) {
		err = b.withSite(ctx, s, func(at site) (err error) {
			if at.cgroup, err = newMemoryCgroup(); err != nil {
				return fmt.Errorf("the suite needs to make a memory cgroup, of version 1: %w", err)
			}
			defer func() { err = errors.Join(err, os.Remove(at.cgroup)) }()
			got, err = b.besideNeighbors(ctx, at, fullOwners, all, fullFor)
			return err
		})
		slices.Reverse(got) // the memory comes first
		return got, err
	}))
	for _, s := range b.products() {
		b.require("Every bound full", r.of(s, "", peakMemory), memoryCap)
	}
	return err
}

// newMemoryCgroup makes one inside this process's own, so that any limit on that still holds.
func newMemoryCgroup() (dir string, err error) {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	path := regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindSubmatch(own)
	if path == nil {
		return "", errors.New("this process is in none")
	}
	if dir, err = os.MkdirTemp(filepath.Join("/sys/fs/cgroup/memory", string(path[1])), "switchboard-bench"); err != nil {
		return "", err
	}
	for name, value := range map[string]int{"memory.limit_in_bytes": memoryCap, "memory.swappiness": 0} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strconv.Itoa(value)), 0); err != nil {
			return "", errors.Join(err, os.Remove(dir))
		}
	}
	return dir, nil
}

// fillTheRest loads the bounds that cost memory rather than time.
func (n *neighbor) fillTheRest(ctx context.Context) error {
	drop := map[string]any{"drop": true}
	// Each of these compiles to 3 MB, so together they overfill the cache of webhooks.
	fat := oneRule(`[$params.l[]] | length > 0`, drop)
	fat["params"] = map[string]any{"l": slices.Repeat([]map[string]int{{"": 0}}, 7000)}
	for range 5 {
		if err := n.sendAgainAndAgain(ctx, 1, time.Second, fat, []byte(`{}`)); err != nil {
			return err
		}
	}
	// A form is held twice, and this rule takes all the memory that a rule may.
	greedy := oneRule(`[.payload.commits[] | tojson | . + .] | length < 0`, drop)
	for _, size := range []int{largestBody, 1 << 20} {
		commit := []byte(`{"id":1,"message":"` + strings.Repeat("fix+the+loop+", 80) + `"},`)
		form := slices.Concat([]byte(`payload={"commits":[`), bytes.Repeat(commit, size/len(commit)-1), []byte(`{}]}`))
		if err := n.sendAgainAndAgain(ctx, 2, 0, greedy, form, "Content-Type", "application/x-www-form-urlencoded"); err != nil {
			return err
		}
	}
	api := "http://" + n.srv.addr + "/api/v1/endpoints/" + n.endpoint.Slug
	pushed := slices.Concat([]byte(`{"title":"large","payload":`), noise(largestBody-100), []byte(`}`))
	n.repeat(ctx, 1, 0, func() error {
		return post(ctx, api+"/todos", pushed, http.StatusCreated, "Authorization", "Bearer "+n.api.key)
	})
	input := slices.Concat([]byte(`{"unknown":`), noise(1<<20-100), []byte(`}`))
	n.repeat(ctx, 20, time.Second, func() error {
		return post(ctx, api+"/claim", input, http.StatusBadRequest, "Authorization", "Bearer "+n.api.key)
	})

	url, err := n.webhook(ctx, nil)
	head := "POST " + strings.TrimPrefix(url, "http://"+n.srv.addr) + " HTTP/1.1\r\nHost: bench\r\n"
	n.stall(ctx, 100, head+"Content-Length: 131072\r\n\r\n"+strings.Repeat(" ", 131000))
	n.stall(ctx, 200, head+"X-Long: "+strings.Repeat("x", 60<<10))
	return err
}
