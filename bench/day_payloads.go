package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

var dawn = time.Date(2025, time.March, 4, 9, 0, 0, 0, time.UTC)

// forge words deeds as GitHub does. The templates' pull request lacks the whole
// repositories and users that make up most of a real one, so it gets a push's.
type forge struct {
	pulls            *corpus
	repository, user string
}

func newForge() (forge, error) {
	pushes, err := newCorpus("push")
	if err != nil {
		return forge{}, err
	}
	push := gjson.ParseBytes(pushes.payloads[0].body)
	repo := push.Get("repository.name").Str
	pulls, err := render("pull_request", func(in *templateInput) { in.Number, in.Repo.Name = in.Number-1000, repo })
	return forge{pulls, push.Get("repository").Raw, push.Get("sender").Raw}, err
}

// deliveryOf returns one signed delivery, which carries id as its commit or as its comment's id.
func (f forge) deliveryOf(d *deed, id int, r random) (*corpus, error) {
	var problems error
	with := func(object string, members ...string) string {
		for i := 0; i < len(members); i += 2 {
			var err error
			object, err = sjson.SetRaw(object, members[i], members[i+1])
			problems = errors.Join(problems, err)
		}
		return object
	}
	quoted := func(text string) string { return `"` + text + `"` }
	user := func(login string) string { return with(f.user, "login", quoted(login)) }
	now, author := quoted(dawn.Add(d.at).Format(time.RFC3339)), user(people[d.pull%len(people)])
	pull := gjson.GetBytes(f.pulls.payloads[d.pull].body, "pull_request").Raw
	pull = with(pull, "user", author, "updated_at", now)
	if d.action == closed {
		pull = with(pull, "state", `"closed"`, "closed_at", now)
	}

	event, body := "pull_request", with("{}", "action", quoted(d.action))
	if d.action == commented {
		issue := gjson.Get(pull, `{"url":issue_url,comments_url,html_url,id,node_id,number,title,user,labels,state,locked,assignee,assignees,milestone,`+
			`comments,created_at,updated_at,closed_at,author_association,active_lock_reason,draft,"pull_request":{url,html_url,diff_url,patch_url,merged_at},body}`)
		comment := with("{}", "html_url", quoted(fmt.Sprint(issue.Get("html_url").Str, "#issuecomment-", id)), "issue_url", issue.Get("url").Raw,
			"id", fmt.Sprint(id), "node_id", quoted(r.NodeID("IC")), "user", user(d.actor), "created_at", now, "updated_at", now,
			"author_association", `"MEMBER"`, "body", quoted(r.Words(10+r.Int(60))))
		event, body = "issue_comment", with(body, "issue", issue.Raw, "comment", comment)
	} else {
		owner := gjson.Get(f.repository, "owner").Raw
		body = with(body, "number", fmt.Sprint(d.pull), "pull_request", with(pull, "head.sha", quoted(fmt.Sprintf("%040d", id)),
			"head.user", owner, "head.repo", f.repository, "base.user", owner, "base.repo", f.repository))
	}
	body = with(body, "repository", f.repository, "sender", user(d.actor))
	return &corpus{event: event, payloads: []payload{newPayload(signingSecret, []byte(body))}}, problems
}

// idIn is the id that deliveryOf put in a payload.
func idIn(payload gjson.Result) int {
	return int(payload.Get("comment.id").Int() + payload.Get("pull_request.head.sha").Int())
}
