package web

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"mime"
	"strconv"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/brief"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/wire"
)

const (
	// shownText is how much of a large payload a page has, and shownBinary of one that is not text.
	shownText   = 16 << 10
	shownBinary = 256
	// longestIndented is where deep nesting would make indenting cost more than it shows.
	longestIndented = 4 * wire.InlineLimit
)

type payloadView struct {
	Text, Note, Download string
	Size                 int
	Binary, Damaged      bool
	// Hidden counts the invisible characters that Text marks.
	Hidden int
	// Partial is set if Text is not all of it.
	Partial bool
}

// readPayload reads a part of the payload of the todo or the event in the path.
func (v *visit) readPayload(operation string, span wire.Span) (wire.Part, error) {
	return call[wire.Part](v, operation, event.ReadInput{Ref: event.Ref{ID: v.PathValue("id")}, Span: span})
}

// viewPayload takes the operation that reads a payload which is too large to come with its todo or event.
func (v *visit) viewPayload(p wire.Payload, size int, operation string) payloadView {
	shown := payloadView{Download: strings.TrimPrefix(v.URL.EscapedPath(), "/") + "/payload", Size: size}
	binary := p.Base64
	switch {
	case v.asksForStream():
		return payloadView{}
	case p.Damaged:
		return payloadView{Damaged: true}
	case p.Truncated:
		head, err := v.readPayload(operation, wire.Span{Limit: shownText})
		if errors.Is(err, event.ErrDamaged) {
			return payloadView{Damaged: true}
		}
		v.fail(err)
		shown.Text, shown.Note, binary = head.Data, "This is its first 16 KiB. The download has it all.", head.Base64
	case bytes.HasPrefix(p.Payload, []byte(`"`)):
		v.fail(json.Unmarshal(p.Payload, &shown.Text))
	case p.Payload != nil:
		shown.Text = prettyJSON(p.Payload)
	}
	shown.Binary = binary != nil
	if shown.Binary {
		shown.Text, shown.Note = strings.TrimSpace(hex.Dump(binary[:min(len(binary), shownBinary)])), "It is not text. These are its first bytes."
	}
	shown.Text, shown.Hidden = text.RevealPayload(shown.Text)
	shown.Partial = p.Truncated || len(binary) > shownBinary
	return shown
}

// readEvent returns the brief of the delivery in the path, or of as much of it as one call gives.
func (v *visit) readEvent(e event.Detail) brief.Reading {
	if e.Damaged || e.PayloadSize == 0 || v.asksForStream() {
		return brief.Reading{}
	}
	head, err := v.readPayload("read_event_payload", wire.Span{Limit: wire.MaxPart})
	if !errors.Is(err, event.ErrDamaged) { // which the payload's own place reports
		v.fail(err)
	}
	doc, _ := source.Brief(e.Source, []byte(head.Data), brief.MaxSize)
	return brief.Read(doc)
}

func prettyJSON(doc json.RawMessage) string {
	if pretty, err := indented(doc); err == nil && len(pretty) <= longestIndented {
		return pretty
	}
	return string(doc)
}

// downloadPayload serves a sender's bytes as a file that no browser will render.
// It reads one part at a time.
func downloadPayload(operation string) func(*visit) error {
	return func(v *visit) error {
		part, err := v.readPayload(operation, wire.Span{Limit: wire.MaxPart})
		if err != nil {
			return err
		}
		h := v.w.Header()
		h.Set("Content-Type", "application/octet-stream")
		h.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": v.PathValue("id") + ".payload"}))
		h.Set("Content-Security-Policy", "default-src 'none'; sandbox")
		// If a later part fails, the length tells the browser that the file is short.
		h.Set("Content-Length", strconv.Itoa(part.PayloadSize))
		for err == nil {
			next := wire.Span{Offset: part.NextOffset, Limit: wire.MaxPart}
			_, _ = v.w.Write(append(part.Base64, part.Data...)) // a failure shows when it is sent
			if next.Offset == 0 || v.sendPart() != nil {
				break
			}
			part, err = v.readPayload(operation, next)
		}
		return nil //nolint:nilerr // the answer has begun, so it cannot carry an error
	}
}

// sendPart sends what there is of a download, and waits for the turn to read more.
func (v *visit) sendPart() error {
	if err := v.out.FlushError(); err != nil {
		return err
	}
	return v.out.BeginRead(v.Context())
}
