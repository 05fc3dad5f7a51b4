package interop

import (
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed"
)

func TestAHookAtGiteaFollowsItsWebhook(t *testing.T) {
	t.Parallel()
	gitea, addr := startGitea(t, "[webhook]\nALLOWED_HOST_LIST = loopback"), freeAddr()
	g := follow(t, "home-network.md", "=:8080", "="+addr, "192.168.1.10:8080", addr, "192.168.1.10", "127.0.0.1", "192.168.1.30", "127.0.0.1")
	g.serve()
	const repo = "/repos/owner/api"
	gitea.do("owner", "POST /user/repos", testbed.J{"name": "api"})
	token := gitea.do("owner", "POST /users/owner/tokens", testbed.J{"name": "hooks", "scopes": []string{"write:repository"}}).Str("sha1")
	g.sh("echo " + token + " | switchboard connection add gitea --gitea " + gitea.url + "; switchboard connection test gitea")
	id := find(t, `wh_\w+`, g.sh("switchboard endpoint vend reviewer --source gitea --repo owner/api --connection gitea --trust owner"))
	for _, title := range []string{"Before", "After"} {
		gitea.do("owner", "POST "+repo+"/issues", testbed.J{"title": title})
		testbed.Eventually(t, title+" is a todo", func() bool { return strings.Contains(g.sh("switchboard todo list"), title) })
		// After two rotations the earlier secret is refused.
		g.sh("switchboard webhook rotate " + id + "; switchboard webhook rotate " + id)
	}
	g.doctor().Finds("ok", "forge", id)
	hook := gitea.do("owner", "GET "+repo+"/hooks", nil).Has(testbed.J{"#": 1}).Str("0.id")
	gitea.do("owner", "PATCH "+repo+"/hooks/"+hook, testbed.J{"active": false})
	g.doctor().Finds("fault", "forge", "disabled")
	g.sh("switchboard webhook delete " + id)
	gitea.do("owner", "GET "+repo+"/hooks", nil).Has(testbed.J{"#": 0})
}
