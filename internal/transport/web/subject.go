package web

import "github.com/switchboard/switchboard/internal/report/timeline"

func subjectPage(v *visit) page {
	s := read[timeline.Subject](v, "get_subject", timeline.SubjectRef{Subject: v.Query("subject")})
	return page{Template: "subject", Title: s.Subject, Section: "todos", Data: s}
}
