package web

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/switchboard/switchboard/internal/inbound/routing"
	"github.com/switchboard/switchboard/internal/inbound/rulefile"
	"github.com/switchboard/switchboard/internal/inbound/webhook"
	"github.com/switchboard/switchboard/internal/platform/fault"
	"github.com/switchboard/switchboard/internal/work/intake"
)

// starterRules takes the webhook's queue.
const starterRules = `rules:
  - name: Pass over noise
    expr: .kind | IN($params.noise[])
    action: {drop: true}
  - name: One review for a burst of pushes
    expr: .kind == "pull_request"
    action: {queue: %q, debounce: 30s}
params:
  noise: [star, watch]
`

// spareLines is how many lines can be added in the editor and still have a number.
const spareLines = 300

func rulesPage(v *visit) page {
	w := webhookInPath(v)
	saved := w.Routing.Rules
	file, err := rulefile.Write(saved)
	v.fail(err)
	data := struct {
		routedWebhook
		Saved, Text, LineNumbers string
		// Starter is set if Text is an example, because nothing is saved.
		Starter bool
	}{routedWebhook: w, Saved: string(file), Text: string(file)}
	if len(saved.Rules) == 0 && saved.Default == nil && saved.Params == nil && v.Can("set_webhook_rules") {
		data.Text, data.Starter = fmt.Sprintf(starterRules, w.TargetQueue), true
	}
	numbers := make([]string, strings.Count(data.Text, "\n")+spareLines)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i + 1)
	}
	data.LineNumbers = strings.Join(numbers, "\n")
	return page{Template: "rules", Title: "Rules", Section: "endpoints", Data: data}
}

// ruleDraft is the editor's form.
type ruleDraft struct {
	file  rulefile.File
	input webhook.RulesInput
}

// readRuleDraft clears a key that was taken out, since the editor shows all that is saved. The API would keep it.
func readRuleDraft(v *visit) (d ruleDraft, err error) {
	if d.file, err = rulefile.ReadWhole(strings.ToValidUTF8(strings.TrimPrefix(v.PostForm.Get("text"), "\uFEFF"), "\uFFFD")); err != nil {
		return d, fault.New(fault.InvalidArgument, "the text: %v", err)
	}
	d.input = webhook.RulesInput{Ref: webhook.Ref{WebhookID: v.PathValue("id")}, Rules: d.file.Rules}
	return d, nil
}

// locate adds the line to the refusal of a field.
func (d ruleDraft) locate(err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && d.file.LineOf(err) > 0 {
		return fault.New(refusal.Code, "line %d: %s", d.file.LineOf(err), refusal.Message)
	}
	return err
}

func saveRules(v *visit) error {
	d, err := readRuleDraft(v)
	if err != nil {
		return err
	}
	in := webhook.SetRulesInput{RulesInput: d.input, IfVersion: cmp.Or(v.PostForm.Get("replace"), v.PostForm.Get("if_version"))}
	_, err = call[routing.Rules](v, "set_webhook_rules", in)
	if fault.Is(err, fault.Conflict) && v.scripted() && webhookInPath(v).Routing.Version != in.IfVersion {
		// The API's advice is to load them again, which here would bring the draft back.
		return fault.New(fault.Conflict, "somebody has saved other rules since these were loaded, so yours were not saved; choose below which to keep")
	} else if err != nil {
		return d.locate(err)
	}
	return v.redirect(v.Here())
}

func tryRules(v *visit) error {
	d, err := readRuleDraft(v)
	if err != nil {
		return err
	}
	in := intake.DryRunInput{RulesInput: d.input, Kind: v.PostForm.Get("kind"), Query: strings.TrimSpace(v.PostForm.Get("query"))}
	body := strings.TrimSpace(v.PostForm.Get("payload"))
	switch {
	case body == "" && in.Query == "":
		in.Kind = "" // it only describes a payload
	case strings.HasPrefix(body, "{") || strings.HasPrefix(body, "["):
		if err := json.Unmarshal([]byte(body), &in.Payload); err != nil {
			return fault.Invalid("payload", "is not JSON: %v", err)
		}
	default:
		in.Payload, _ = json.Marshal(body) // a string always encodes
	}
	trials, err := call[intake.Trials](v, "test_webhook_rules", in)
	if err != nil {
		return d.locate(err)
	}
	return v.show(http.StatusOK, page{Template: "rules_trial", Title: "Dry run", Data: trials})
}
