// Package setup_test applies and exports set-up files on whole servers.
package setup_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

type J = testbed.J

// secretOf is what every variable holds. It passes as any sender's or service's secret.
const secretOf = "whsec_c2V0LXVwLXNlY3JldC1mb3ItdGVzdHM"

var variable = regexp.MustCompile(`env"?: ?"?(\w+)`)

// person applies files in which SERVICE stands for a receiver's URL.
type person struct {
	testbed.Owner
	service *testbed.Receiver
}

func each(t *testing.T, test func(*testing.T, *testbed.Bed, person), settings ...testbed.Settings) {
	testbed.Each(t, func(t *testing.T, bed *testbed.Bed) {
		test(t, bed, person{bed.Start(settings...).Owner(), testbed.NewReceiver(t)})
	})
}

func (p person) stranger() person { return person{p.Stranger(), p.service} }

func (p person) try(file string, more ...J) testbed.Answer {
	p.T.Helper()
	secrets := []J{}
	for _, match := range variable.FindAllStringSubmatch(file, -1) {
		value := secretOf + "x"
		switch {
		case strings.Contains(match[1], "URL"):
			value = p.service.URL + "/wake?token=" + secretOf
		case strings.Contains(match[1], "LOGIN"):
			value = "user:" + secretOf
		case strings.Contains(match[1], "OTHER"):
			value = secretOf + "y"
		}
		secrets = append(secrets, J{"env": match[1], "value": value})
	}
	a := p.Do("POST /apply", testbed.With(J{"file": strings.ReplaceAll(file, "SERVICE", p.service.URL), "secrets": secrets}, more...)).OK()
	if strings.Contains(a.Raw, secretOf) {
		p.T.Errorf("the answer holds a secret: %s", a.Raw)
	}
	return a
}

func (p person) apply(file string, more ...J) testbed.Answer {
	p.T.Helper()
	a := p.try(file, more...)
	if a.Str("outcome") != "applied" {
		p.T.Fatalf("%s\nwas answered with %s", file, a.Raw)
	}
	return a
}

// refuses checks the mistakes, in order, each as a line and some of its words, and that nothing has changed.
func (p person) refuses(file string, more J, want ...string) {
	p.T.Helper()
	before := p.export()
	a := p.try(file, more).Has(J{"outcome": "refused", "changes.#": 0})
	got := a.Get("mistakes").Array()
	for i := range min(len(got), len(want)) {
		line, words, _ := strings.Cut(want[i], " ")
		if got[i].Get("line").Raw != strings.TrimPrefix(line, "0") || !strings.Contains(got[i].Get("message").Str, words) {
			p.T.Errorf("mistake %d is %s, want %s", i+1, got[i].Raw, want[i])
		}
	}
	if len(got) != len(want) {
		p.T.Errorf("want %d mistakes, got %s", len(want), a.Get("mistakes|@pretty").Raw)
	}
	if after := p.export(); after != before {
		p.T.Errorf("a refused file made\n%s\nof\n%s", after, before)
	}
}

func (p person) export() string {
	p.T.Helper()
	file := p.Do("GET /export", nil).OK().Str("file")
	if strings.Contains(file, secretOf) {
		p.T.Errorf("the export holds a secret:\n%s", file)
	}
	return file
}

var prune = J{"prune": true}
