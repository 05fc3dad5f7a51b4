package forge

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/platform/text"
	"github.com/switchboard/switchboard/internal/work/queue"
)

// itemSubject admits no character that means something in a path or a query.
var itemSubject = regexp.MustCompile(`^(github|gitea):([\w.-]+)/([\w.-]+)#([1-9]\d{0,9})$`)

// item is the pull request or the issue that a todo is about.
type item struct {
	*Client
	todoID, ownerID string
	// repo is its repository's path in the API.
	repo, number string
	// repoID outlasts a change of name.
	repoID int64
	isPull bool
	// named is set if the delivery holds the pull request, and so says which commits it meant.
	named bool
	span
	mergeBase string
	// listed counts the bytes of the folders' listings that were read for its diff.
	listed int
}

// locate returns the path and the number that a subject names, if that is within the link.
func locate(subject, source, link string) (repo, number string, err error) {
	m := itemSubject.FindStringSubmatch(subject)
	if m == nil || m[1] != source || strings.Trim(m[2], ".") == "" || strings.Trim(m[3], ".") == "" {
		return "", "", errNoItem
	}
	name := m[2] + "/" + m[3]
	if linked := text.LowerASCII(link); linked != text.LowerASCII(name) && linked != text.LowerASCII(m[2]) {
		return "", "", fault.New(fault.Forbidden, "the todo is about %s, and its webhook is linked to %s; if that was renamed, make the webhook again", name, link)
	}
	return "/repos/" + name, m[4], nil
}

var (
	errNoItem   = fault.New(fault.Conflict, "the todo is not about a pull request or an issue")
	errUnlinked = fault.New(fault.Conflict, "the todo did not come from a webhook that is linked to a forge; its owner can make one with --repo and --connection")
)

// itemOf goes by the webhook's link as it is now, and by nothing that the caller chose but the todo.
func (v *Verbs) itemOf(ctx context.Context, who access.Caller, todoID string) (*item, error) {
	origin, err := v.Queue.Origin(ctx, who, todoID)
	if err != nil {
		return nil, err
	}
	w, err := v.Webhooks.Load(ctx, origin.WebhookID)
	if fault.Is(err, fault.NotFound) || err == nil && (w.Forge.Repo == "" || w.OwnerID != who.OwnerID()) {
		return nil, errUnlinked
	} else if err != nil {
		return nil, err
	}
	it := &item{todoID: todoID, ownerID: w.OwnerID}
	if it.repo, it.number, err = locate(origin.Subject, w.Source.Name, w.Forge.Repo); err != nil {
		return nil, err
	}
	if err := v.readDelivery(ctx, it, origin); err != nil {
		return nil, err
	}
	opened, err := v.Connections.Open(ctx, v.DB, w.OwnerID, w.Forge.Connection)
	if err != nil {
		return nil, err
	}
	it.Client, err = NewClient(opened, v.HTTP, v.Clock)
	return it, err
}

func (v *Verbs) readDelivery(ctx context.Context, it *item, origin queue.Origin) error {
	release, err := v.Memory.Reserve(ctx, it.ownerID, int64(origin.PayloadSize))
	if err != nil {
		return err
	}
	defer release()
	payload, err := event.WholePayload(ctx, v.DB, origin.EventID)
	if err != nil {
		return err
	}
	found := gjson.GetManyBytes(payload, "pull_request", "issue", "repository.id", "after")
	pull, issue := found[0], found[1]
	// A discussion's subject looks the same, and so does that of another repository's parent issue.
	if pull.Get("number").String() != it.number && issue.Get("number").String() != it.number {
		return errNoItem
	}
	it.repoID, it.named, it.isPull = found[2].Int(), pull.IsObject(), pull.IsObject() || issue.Get("pull_request").IsObject()
	// A push's sender answers for after, and the head may be from a later push by somebody else.
	head := cmp.Or(found[3].Str, pull.Get("head.sha").Str)
	it.span, it.mergeBase = span{pull.Get("base.sha").Str, head}, pull.Get("merge_base").Str
	return nil
}

// checkRepo notices that the name has passed to another repository since the delivery.
func (it *item) checkRepo(ctx context.Context) error {
	var now struct{ ID int64 }
	if _, err := it.Do(ctx, Call{Method: http.MethodGet, Path: it.repo, Needs: toReadCode, Out: &now}); err != nil {
		return err
	}
	if now.ID != it.repoID {
		return fault.New(fault.Conflict, "%s is not the repository that the todo's delivery came from", strings.TrimPrefix(it.repo, "/repos/"))
	}
	return nil
}
