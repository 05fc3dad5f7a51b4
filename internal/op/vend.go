package op

import (
	"cmp"
	"context"

	"github.com/switchboard/switchboard/internal/account/access"
	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// VendInput is a new endpoint, and perhaps its first webhook.
type VendInput struct {
	endpoint.VendInput
	Webhook *webhook.Settings `json:"webhook,omitempty" doc:"Also create this webhook, by default into the first queue. If it is refused, no live endpoint is left."`
}

// Vended is the one sight of the secrets of both.
type Vended struct {
	endpoint.Vended
	Webhook *webhook.Revealed `json:"webhook,omitempty"`
}

// vend is here because it spans three parts, of which endpoint knows no other.
func (p Parts) vend(ctx context.Context, who access.Caller, in VendInput) (out Vended, err error) {
	if in.Webhook != nil {
		// Most refusals come here, and so leave no revoked endpoint behind.
		if err := p.Webhooks.Check(who, *in.Webhook); err != nil {
			return out, err
		}
	}
	out.Vended, err = p.Endpoints.Vend(ctx, who, in.VendInput)
	if err != nil || in.Webhook == nil {
		return out, err
	}
	ref := endpoint.Ref{Endpoint: out.Slug}
	in.Webhook.TargetQueue = cmp.Or(in.Webhook.TargetQueue, out.Queues[0])
	made, err := p.Webhooks.Create(ctx, who, webhook.CreateInput{Ref: ref, Settings: *in.Webhook})
	if err == nil {
		out.Webhook = &made
		return out, nil
	}
	if _, undo := p.Queue.Revoke(context.WithoutCancel(ctx), who, ref); undo != nil {
		return Vended{}, &fault.Error{Code: fault.Internal, Cause: undo, Message: "the webhook was not made, and the endpoint " + out.Slug + " is still live; revoke it"}
	}
	return Vended{}, err
}
