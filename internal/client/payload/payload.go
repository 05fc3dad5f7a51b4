// Package payload brings a payload of any size from the server to a reader, a piece at a time.
package payload

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/switchboard/switchboard/internal/wire"
)

// Copy is a whole payload. One of several parts is kept in a temporary file, if one can be made.
type Copy struct {
	Size int
	// Text is set if it is UTF-8.
	Text bool

	file   *os.File
	memory []byte
}

// Fetch asks for every part, so that a failure comes before anyone has read the first.
func Fetch(read func(wire.Span) (wire.Part, error)) (*Copy, error) {
	c := &Copy{Text: true}
	for span := (wire.Span{Limit: wire.MaxPart}); ; {
		part, err := read(span)
		if err == nil {
			err = c.add(part)
		}
		if err != nil {
			c.Close()
			return nil, err
		}
		if part.NextOffset == 0 {
			return c, nil
		}
		span.Offset = part.NextOffset
	}
}

func (c *Copy) add(part wire.Part) error {
	if c.Size == 0 && part.NextOffset != 0 {
		if file, err := os.CreateTemp("", "switchboard-payload-"); err == nil {
			_ = os.Remove(file.Name()) // so that a kill leaves nothing; on Windows it is left to Close
			c.file = file
		}
	}
	// The server cuts parts between characters, so the whole is text just if each part is.
	data := part.Base64
	data = append(data, part.Data...)
	c.Size, c.Text = c.Size+len(data), c.Text && len(part.Base64) == 0
	if c.file == nil {
		c.memory = append(c.memory, data...)
	} else if _, err := c.file.Write(data); err != nil {
		return fmt.Errorf("the temporary folder does not take it: %w", err)
	}
	return nil
}

// Reader returns the bytes from the start.
func (c *Copy) Reader() io.Reader {
	if c.file == nil {
		return bytes.NewReader(c.memory)
	}
	return io.NewSectionReader(c.file, 0, int64(c.Size))
}

// Close removes the file.
func (c *Copy) Close() {
	if c.file != nil {
		_, _ = c.file.Close(), os.Remove(c.file.Name())
	}
}
