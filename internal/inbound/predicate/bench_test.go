package predicate

import "testing"

// tenRules all miss on pushDelivery, and none is cut short by a test of the kind.
var tenRules = []string{
	`.kind == "ping"`,
	`.kind == "issues" or .kind == "issue_comment"`,
	`.payload.action == "closed"`,
	`.payload.repository.full_name == $params.repo`,
	`any(.payload.pull_request.labels[]?; .name == "bug")`,
	`any(.payload.commits[].modified[]; startswith("docs/"))`,
	`.payload.ref | test("^refs/tags/v[0-9]+")`,
	`.payload.head_commit.message // "" | test("\\b(hotfix|urgent)\\b"; "i")`,
	`.actor | IN($params.bots[])`,
	`.payload.sender.type == "Bot" and .payload.forced`,
}

// pushDelivery has the shape and the size (7 KB) of a GitHub push.
func pushDelivery() Input {
	user := `{"login":"octo","id":21031067,"type":"User","site_admin":false,` + list(13, `"link_#_url":"https://api.example.com/users/octo/link#"`) + `}`
	commit := `{"id":"6113728f27ae82c7b1a177c8d03f9e96e0adf246","distinct":true,"added":[],"removed":[],"modified":["api/retry.go","api/retry_test.go"],` +
		`"message":"Retry once the lease has lapsed\n\nThe worker gave up too early, so the todo stayed claimed until the next sweep.",` +
		`"author":{"name":"octo","email":"octo@example.com"},"committer":{"name":"octo","email":"octo@example.com"}}`
	in := delivery(`{"ref":"refs/heads/main","repository":{"id":186853002,"full_name":"acme/web","owner":` + user + `,` +
		list(59, `"link_#_url":"https://api.example.com/repos/acme/web/link#{/id}"`) + `,` + list(24, `"count_#":#`) + `,` + list(16, `"has_part_#":true`) +
		`},"sender":` + user + `,"forced":false,"commits":[` + commit + `],"head_commit":` + commit + `}`)
	in.Kind, in.Actor = "push", "octo"
	return in
}

func BenchmarkTenRules(b *testing.B) {
	s, in := mustCompile(b, tenRules...), pushDelivery()
	b.SetBytes(int64(len(in.Payload)))
	b.ReportAllocs()
	for b.Loop() {
		if got, err := s.First(in, nil, nil); got != -1 || err != nil {
			b.Fatal(got, err)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		mustCompile(b, tenRules...)
	}
}

// BenchmarkBombs checks the meter against a clock: every bomb uses up the
// same budget, so none should take much longer than the others.
func BenchmarkBombs(b *testing.B) {
	in := delivery(bombPayload)
	for _, expr := range bombs() {
		s := mustCompile(b, expr)
		b.Run(expr[max(0, len(expr)-32):], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = s.First(in, nil, nil)
			}
		})
	}
}
