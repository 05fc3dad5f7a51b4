package main

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

var vocabulary = strings.Fields(`
	the a an and or but when if so because before after while until with without from into for of on in
	this that every each no not only also now still never always once twice instead rather than
	add remove fix move rename split merge retry skip cache parse encode decode validate reject accept
	return report log measure lock release flush close open read write send receive wait cancel resume
	request response handler client server worker queue index column table migration schema query cursor
	timeout deadline backoff limit budget buffer stream socket header token session account invoice order
	config flag default option version build deploy rollback test fixture benchmark profile metric trace
	error panic race leak overflow regression warning failure latency memory allocation throughput
	empty stale missing duplicate invalid expired partial nested optional concurrent slow flaky unused
	search billing gateway storage mobile frontend scheduler importer renderer pagination locale upload`)

// random makes the varying parts of a payload from a fixed seed. Its strings
// need no further escaping inside JSON. The template calls the exported methods.
type random struct{ rng *rand.Rand }

func newRandom() random { return random{rand.New(rand.NewPCG(1, 2))} }

func pick[T any](r random, from []T) T { return from[r.rng.IntN(len(from))] }

// Int returns a number from 1 to n.
func (r random) Int(n int) int { return 1 + r.rng.IntN(n) }

// SHA returns a commit id.
func (r random) SHA() string { return hex.EncodeToString(r.bytes(20)) }

// NodeID returns a GraphQL id with the given type prefix.
func (r random) NodeID(prefix string) string {
	return prefix + "_kwDO" + base64.RawURLEncoding.EncodeToString(r.bytes(9))
}

// Time returns an instant within one year.
func (r random) Time() string {
	return time.Date(2025, time.January, 1, 0, 0, r.rng.IntN(365*24*3600), 0, time.UTC).Format(time.RFC3339)
}

// Words returns n words with spaces between them.
func (r random) Words(n int) string {
	words := make([]string, n)
	for i := range words {
		words[i] = pick(r, vocabulary)
	}
	return strings.Join(words, " ")
}

// Description returns 1 to 3 KB of Markdown. Prose, paths and commit ids
// keep a payload from compressing as well as its repeated URLs alone would.
func (r random) Description() string {
	var b strings.Builder
	fmt.Fprintf(&b, `## Summary\r\n\r\n%s.\r\n\r\n## Changes\r\n\r\n`, r.Words(40+r.Int(40)))
	for range 6 + r.Int(10) {
		fmt.Fprintf(&b, `- %s in \"%s/%s.go:%d\" (%s)\r\n`, r.Words(5+r.Int(6)), r.Words(1), r.slug(2), r.Int(600), r.SHA())
	}
	return b.String()
}

func (r random) slug(words int) string { return strings.ReplaceAll(r.Words(words), " ", "-") }

func (r random) bytes(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.rng.Uint32())
	}
	return b
}
