package channel

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
)

// maxEvent is far above any doorbell.
const maxEvent = 1 << 20

var (
	errEnded     = errors.New("the event stream ended")
	errLongEvent = errors.New("an event is too long")
)

// readEvents calls each with the data of every whole server-sent event, which
// is empty for a keep-alive and valid only during the call. It returns why it
// stopped. Lines end in LF or CRLF; the format's lone CR is not understood.
func readEvents(r io.Reader, each func(data []byte)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, maxEvent)
	var data []byte
	for lines.Scan() {
		if len(lines.Bytes()) == 0 {
			each(bytes.TrimSuffix(data, []byte("\n")))
			data = data[:0]
		} else if value, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			data = append(append(data, bytes.TrimPrefix(value, []byte(" "))...), '\n')
		}
		if len(data) > maxEvent {
			return errLongEvent
		}
	}
	return cmp.Or(lines.Err(), errEnded)
}
