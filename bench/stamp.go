package main

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// firstNumber is the pull request's in every payload until it is stamped. All stamps have as many digits.
	firstNumber = 10_765_432
	// stampsPerSecond is how many deliveries in a row have the same time of their
	// own. So each of that many subjects gets a later time with every delivery. On
	// fewer, a time for each would have concurrent senders overtake one another, and be dropped.
	stampsPerSecond = 1000
)

var firstStamp = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// newStampable returns pull requests of one repository, whose number alone decides their subject.
func newStampable() (*corpus, error) {
	var repo repository
	return render("pull_request", func(input *templateInput) {
		if repo.Name == "" {
			repo = input.Repo
		}
		input.Repo, input.Number = repo, firstNumber
	})
}

// over returns a stampable corpus whose deliveries go round that many subjects, from firstNumber on.
func (c corpus) over(subjects int) *corpus {
	c.spread = subjects
	return &c
}

// firstSubject is that of a stampable corpus's first delivery.
func (c *corpus) firstSubject() string {
	return fmt.Sprintf("github:%s#%d", gjson.GetBytes(c.payloads[0].body, "repository.full_name").Str, firstNumber)
}

// stamper gives each delivery its subject and its own time as it is sent, and signs it again.
type stamper struct {
	spread int64
	sent   atomic.Int64
	places []stampPlaces // one for each payload
}

// stampPlaces are offsets in a body of the given size.
type stampPlaces struct {
	size, updatedAt int
	numbers         []int
}

func newStamper(c *corpus) *stamper {
	const updatedAt = `"updated_at":"` // the pull request's comes before the repository's
	s, number := &stamper{spread: int64(c.spread)}, []byte(strconv.Itoa(firstNumber))
	for _, p := range c.payloads {
		at := stampPlaces{size: len(p.body), updatedAt: bytes.Index(p.body, []byte(updatedAt)) + len(updatedAt)}
		offset := 0
		for part := range bytes.SplitAfterSeq(p.body, number) {
			offset += len(part)
			if bytes.HasSuffix(part, number) {
				at.numbers = append(at.numbers, offset-len(number))
			}
		}
		s.places = append(s.places, at)
	}
	return s
}

// stamp changes a request in place. It leaves the SHA-1 signature stale, since
// the server does not read it and the senders share its cores.
func (s *stamper) stamp(request []byte, payload int) {
	n, at := s.sent.Add(1)-1, s.places[payload]
	body := request[len(request)-at.size:]
	number := strconv.FormatInt(firstNumber+n%s.spread, 10)
	for _, offset := range at.numbers {
		copy(body[offset:], number)
	}
	copy(body[at.updatedAt:], firstStamp.Add(time.Duration(n/stampsPerSecond)*time.Second).Format(time.RFC3339))
	mac := hmac.New(sha256.New, []byte(signingSecret))
	mac.Write(body)
	_, signature, _ := bytes.Cut(request, []byte("sha256="))
	hex.Encode(signature, mac.Sum(nil))
}
