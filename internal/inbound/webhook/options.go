package webhook

import (
	"cmp"
	"net/http"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/source"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Options fit a webhook to its sender, most of them to one that has no source of its own. As a change,
// what is left out is kept, and what is given replaces the whole of its field.
type Options struct {
	Signature   *source.Signature `json:"signature,omitempty" doc:"Required for hmac: how the sender signs its body."`
	Extract     *routing.Extract  `json:"extract,omitempty" doc:"For generic, hmac and standard: where a delivery has its id, subject and title."`
	ReplyStatus int               `json:"reply_status,omitempty" enum:"200,202" doc:"For generic, hmac and standard: the status for an accepted delivery. The default is 202. With 200, generic answers a plain GET too, and makes no todo of it."`
	ExpectEvery *string           `json:"expect_every,omitempty" nullable:"true" doc:"Alert the owner if no delivery is accepted for this long, such as 26h. Empty or null is never."`
}

// setOptions applies a change. It leaves extract's expressions to ProposeOptions.
func (w *Stored) setOptions(change Options) (err error) {
	base, _ := source.Lookup(w.Source.Name)
	o := Options{Extract: cmp.Or(change.Extract, w.options.Extract), ReplyStatus: cmp.Or(change.ReplyStatus, w.options.ReplyStatus)}
	if o.Signature, err = base.CheckSignature(cmp.Or(change.Signature, w.options.Signature)); err != nil {
		return err
	}
	if o.ExpectEvery, err = cleanExpectation(cmp.Or(change.ExpectEvery, w.options.ExpectEvery)); err != nil {
		return err
	}
	if w.Extractor = routing.NewExtractor(o.Extract); w.Extractor == nil {
		o.Extract = nil
	} else {
		o.Extract = &w.Extractor.Extract
	}
	switch {
	case !base.Open && o.Extract != nil:
		return fault.Invalid("extract", "goes only with generic, hmac and standard; a %s delivery has its id, subject and title already", base.Name)
	case !base.Open && o.ReplyStatus != 0:
		return fault.Invalid("reply_status", "goes only with generic, hmac and standard; %s gets the answer that it needs", base.Label)
	case o.ReplyStatus == http.StatusAccepted:
		o.ReplyStatus = 0
	case o.ReplyStatus != 0 && o.ReplyStatus != http.StatusOK:
		return fault.Invalid("reply_status", "must be 200 or 202")
	}
	w.options, w.Source = o, base.With(o.Signature, o.ReplyStatus)
	return nil
}

// ProposeOptions returns w as it would be after a change. It compiles, so call it outside a transaction.
func (s *Webhooks) ProposeOptions(w *Stored, change Options) (*Stored, error) {
	proposed := *w
	if err := proposed.setOptions(change); err != nil {
		return nil, err
	}
	if proposed.Extractor == nil {
		return &proposed, nil
	}
	s.Compile(w.OwnerID, proposed.Extractor)
	return &proposed, proposed.Extractor.Check(proposed.Source.CheckRead)
}
