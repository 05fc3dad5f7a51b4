package secret

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
)

// NewToken returns prefix, an underscore and 192 random bits. The prefix lets
// a person or a secret scanner tell what a stray token is for.
func NewToken(prefix string) string {
	return prefix + "_" + hex.EncodeToString(random(24))
}

// Hash is the stored form of a token. Tokens are random, so a fast hash is enough.
func Hash(token string) []byte {
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

// Bearer returns the request's bearer token, or "" if it has none.
func Bearer(r *http.Request) string {
	fields := strings.Fields(r.Header.Get("Authorization"))
	if len(fields) != 2 || !strings.EqualFold(fields[0], "Bearer") {
		return ""
	}
	return fields[1]
}
