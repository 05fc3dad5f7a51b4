package secret

import (
	"bytes"
	"errors"
)

// ErrLost is what opening Lost returns.
var ErrLost = errors.New("lost with the encryption key")

// Lost takes the place of a sealed value whose key is gone. It is not NULL, which
// may mean that no secret is needed, and it is too short to open with any key.
var Lost = []byte("lost")

// IsLost reports whether a stored value is Lost.
func IsLost(sealed []byte) bool { return bytes.Equal(sealed, Lost) }
