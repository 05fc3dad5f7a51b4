package agent

import (
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/platform/text"
)

// limitWords finds a limit in an error's message or data. The protocol has no code for one.
// otherLimits is words of those that no waiting mends, and numbers that are no HTTP status.
var (
	limitWords  = regexp.MustCompile(`(?i)rate.?limit|usage.?limit|limit reached|too many requests|\b(429|529)\b|quota|overloaded|billing_error|credit balance`)
	otherLimits = regexp.MustCompile(`(?i)(context|window|length|size|output|turns?|steps?) limit|disk quota|\d+([,.:]\d+)+`)
)

// limit reports whether an error is a rate or usage limit, and when that ends if the agent says.
func (r *run) limit(err error) (limited bool, until time.Time) {
	if errors.Is(err, errSilent) {
		return r.ways.silentAtLimit && r.awaitedModel && !r.link.rubbish.Load(), until
	}
	refusal, ok := errors.AsType[*acp.RequestError](err)
	if !ok || wantsSignIn(err) || !limitWords.MatchString(otherLimits.ReplaceAllString(refusal.Message+" "+string(refusal.Data), " ")) {
		return false, until
	}
	if at := gjson.GetBytes(refusal.Data, "rateLimit.resetsAt").Int(); at > 0 {
		until = time.Unix(at, 0)
	}
	return true, until
}

func wantsSignIn(err error) bool {
	refusal, ok := errors.AsType[*acp.RequestError](err)
	return ok && (refusal.Code == acp.NewAuthRequired(nil).Code || gjson.GetBytes(refusal.Data, "errorKind").Str == "authentication_failed")
}

// explain words an error for a summary, which may reach a phone. It quotes nothing that the agent printed.
func (r *run) explain(err error) string {
	limited, _ := r.limit(err)
	refusal, answered := errors.AsType[*acp.RequestError](err)
	switch {
	case wantsSignIn(err):
		return "the agent asks to sign in; do that as the worker's user, or give it a valid key"
	case limited && answered:
		return "the agent is at a rate or usage limit: " + text.Line(r.Mask(refusal.Message), 200)
	case limited:
		return fmt.Sprintf("the agent's model has not answered for %s, as happens at a rate limit", r.idle)
	case errors.Is(err, errUnfinished) && len(r.refused) > 0:
		return fmt.Sprintf("%v. It was refused permission to %s; see --allow", err, kindsInWords(r.refused))
	case r.link.rubbish.Load() && (errors.Is(err, errSilent) || errors.Is(err, errExited)):
		return errRubbish.Error()
	case errors.Is(err, errSilent):
		return fmt.Sprintf("the agent hung: it was silent for %s", r.idle)
	case errors.Is(err, errExited):
		return "the agent crashed: it exited before its turn was over (" + r.link.exit.Status + ")"
	case answered:
		return "the agent gave an error: " + text.Line(r.Mask(refusal.Message+text.Prefixed(": ", gjson.GetBytes(refusal.Data, "details").Str)), 300)
	}
	return err.Error()
}
