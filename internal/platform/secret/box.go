// Package secret seals what must be read back and hashes what must only be
// recognised, so that a copy of the database gives away neither.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const keySize = 32

// Box seals secrets with AES-256-GCM under the instance's key.
type Box struct {
	aead cipher.AEAD
	// check is the key check of the database that the box was accepted for.
	check []byte
}

// NewKey returns a random key in the form that NewBox reads.
func NewKey() string {
	return base64.StdEncoding.EncodeToString(random(keySize))
}

// NewBox takes a key of 32 bytes, written in hex or either kind of base64.
func NewBox(key string) (*Box, error) {
	key = strings.TrimRight(strings.TrimSpace(key), "=")
	for _, decode := range []func(string) ([]byte, error){
		hex.DecodeString, base64.RawStdEncoding.DecodeString, base64.RawURLEncoding.DecodeString,
	} {
		raw, err := decode(key)
		if err != nil || len(raw) != keySize {
			continue
		}
		block, err := aes.NewCipher(raw)
		if err != nil {
			return nil, err
		}
		aead, err := cipher.NewGCMWithRandomNonce(block)
		return &Box{aead: aead}, err
	}
	return nil, errors.New("must be 32 bytes in base64 or hex; make one with: openssl rand -base64 32")
}

// Seal encrypts plain for the row with the given id. The result does not open
// for any other row.
func (b *Box) Seal(row, plain string) []byte {
	return b.aead.Seal(nil, nil, []byte(plain), []byte(row))
}

// Open reverses Seal.
func (b *Box) Open(row string, sealed []byte) (string, error) {
	if IsLost(sealed) {
		return "", fmt.Errorf("the secret of %s was %w", row, ErrLost)
	}
	plain, err := b.aead.Open(nil, nil, sealed, []byte(row))
	if err != nil {
		return "", errors.New("the secret of " + row + " does not open with this key")
	}
	return string(plain), nil
}

// SealJSON seals plain data as text that a URL, a header or a cookie can carry.
// It opens only for the same use.
func (b *Box) SealJSON(use string, v any) string {
	plain, _ := json.Marshal(v) // plain data always encodes
	return base64.RawURLEncoding.EncodeToString(b.Seal(use, string(plain)))
}

// OpenJSON reverses SealJSON, and reports whether it could.
func (b *Box) OpenJSON(use, encoded string, v any) bool {
	sealed, _ := base64.RawURLEncoding.DecodeString(encoded) // what is not ours does not open
	plain, err := b.Open(use, sealed)
	return err == nil && json.Unmarshal([]byte(plain), v) == nil
}

func random(n int) []byte {
	raw := make([]byte, n)
	_, _ = rand.Read(raw) // never fails
	return raw
}
