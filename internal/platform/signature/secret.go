package signature

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
)

const (
	secretPrefix = "whsec_"

	// The standard asks for 24 to 64 bytes, but senders dictate their secrets
	// and some go outside that.
	minKeySize = 16
	maxKeySize = 256
)

// NewSecret returns a random secret. It is padded standard base64 because that
// is the one spelling from which every verifier derives the same key.
func NewSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // never fails
	return secretPrefix + base64.StdEncoding.EncodeToString(key)
}

// CheckSecret says why a secret cannot be used, without repeating it. The
// prefix and the padding are optional.
func CheckSecret(secret string) error {
	_, err := decodeSecret(secret)
	return err
}

// IsStandardSecret reports whether a secret is just as the standard has it, but for its padding.
func IsStandardSecret(secret string) bool {
	key, err := decodeSecret(secret)
	return err == nil && len(key) >= 24 && len(key) <= 64 &&
		(secret == secretPrefix+base64.StdEncoding.EncodeToString(key) || secret == secretPrefix+base64.RawStdEncoding.EncodeToString(key))
}

func decodeSecret(secret string) ([]byte, error) {
	encoded := strings.TrimPrefix(strings.TrimSpace(secret), secretPrefix)
	key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "="))
	if err != nil {
		return nil, errors.New("the secret must be whsec_ followed by standard base64")
	}
	if len(key) < minKeySize || len(key) > maxKeySize {
		return nil, fmt.Errorf("the secret must be whsec_ followed by the base64 of %d to %d bytes", minKeySize, maxKeySize)
	}
	return key, nil
}
