package routing

import (
	"cmp"
	"errors"
	"strings"
	"sync/atomic"

	"github.com/switchboard/switchboard/internal/inbound/predicate"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// Extract says where the deliveries of a sender that we do not know have their facts.
type Extract struct {
	ID      string `json:"id,omitempty" doc:"An expression in the rules' language for the delivery id, such as .payload.event_id. A repeat of it makes no todo."`
	Subject string `json:"subject,omitempty" doc:"One for what the delivery is about, such as .payload.issue.key."`
	Title   string `json:"title,omitempty" doc:"One for the title. Each of the three that gives nothing, or faults, leaves the usual value."`
}

var extractNames = [...]string{"id", "subject", "title"}

// exprs are in the order of extractNames.
func (e Extract) exprs() []string { return []string{e.ID, e.Subject, e.Title} }

// Extractor runs an Extract. It is safe for concurrent use, and is compiled as late as a Table is.
type Extractor struct {
	Extract
	compiled atomic.Pointer[compiledExtract]
}

type compiledExtract struct {
	compiled
	// blankID is the id of a delivery that holds nothing, as "e-" is for "e-" + .payload.id.
	// All that lack the fields would share it, and be dropped as repeats.
	blankID string
}

// NewExtractor returns nil if e has no expression.
func NewExtractor(e *Extract) *Extractor {
	if e == nil {
		return nil
	}
	trimmed := Extract{strings.TrimSpace(e.ID), strings.TrimSpace(e.Subject), strings.TrimSpace(e.Title)}
	if trimmed == (Extract{}) {
		return nil
	}
	return &Extractor{Extract: trimmed}
}

// Ready reports whether Run can run with no compiling.
func (x *Extractor) Ready() bool { return x.compiled.Load() != nil }

// Compile makes the extractor ready. It costs as much as a Table's.
func (x *Extractor) Compile() {
	if x.Ready() {
		return
	}
	exprs := x.exprs()
	for i := range exprs {
		exprs[i] = cmp.Or(exprs[i], "null")
	}
	set, err := predicate.CompileValues(exprs)
	c := &compiledExtract{compiled: compiled{set, err}}
	if err == nil && x.ID != "" {
		empty := []byte("{}")
		c.blankID = set.Values(predicate.Input{Headers: empty, Payload: empty}, func(bool) {})[0].Text
	}
	x.compiled.Store(c)
}

// Size is about how many bytes the extractor keeps alive. It may be nil.
func (x *Extractor) Size() int {
	if x == nil {
		return 0
	}
	size := len(x.ID) + len(x.Subject) + len(x.Title)
	if c := x.compiled.Load(); c != nil && c.set != nil {
		size += c.set.Size() + len(c.blankID)
	}
	return size
}

// Check refuses a ready extractor whose expressions cannot work. checkRead is as in Setting.
func (x *Extractor) Check(checkRead func(in, name string) error) error {
	c := x.compiled.Load()
	if e, ok := errors.AsType[*predicate.Error](c.err); ok {
		return fault.Invalid("extract."+extractNames[max(e.Index, 0)], "%s", e.Message)
	}
	if x.ID != "" && c.set.IsConstant(0) {
		return fault.Invalid("extract.id", "is the same for every delivery, so all but the first would be dropped as repeats; write a path such as .payload.id")
	}
	for i, name := range extractNames {
		if err := checkReads(c.set, i, checkRead); err != nil {
			return fault.Invalid("extract."+name, "%v", err)
		}
	}
	return nil
}

// Run returns each expression's value in its place, and a sentence for each that faulted
// or found nothing. heavy is as for Table.Match. The extractor must be ready.
func (x *Extractor) Run(in predicate.Input, heavy func(large bool)) (found Extract, problems []string) {
	c := x.compiled.Load()
	if c.err != nil {
		return found, []string{"extract faulted: " + c.err.Error()}
	}
	values := c.set.Values(in, heavy)
	for i, expr := range x.exprs() {
		switch v := &values[i]; {
		case v.Fault != "":
			problems = append(problems, "extract."+extractNames[i]+" faulted, so the usual value stands: "+v.Fault)
		// tostring makes this text of a missing field.
		case expr != "" && (strings.TrimSpace(v.Text) == "" || v.Text == "null" || i == 0 && v.Text == c.blankID):
			v.Text, problems = "", append(problems, "extract."+extractNames[i]+" found nothing, so the usual value stands")
		}
	}
	return Extract{values[0].Text, values[1].Text, values[2].Text}, problems
}
