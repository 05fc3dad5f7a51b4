package cli

import "github.com/switchboard/switchboard/test/testbed"

func tourClients(owner testbed.Owner) func(shell) {
	return func(sh shell) {
		sh.run("endpoint clients agent").prints("No clients.")
		e := sh.json("endpoint show agent")
		grant := testbed.Endpoint{Owner: owner, ID: e.Get("id").Str, Slug: e.Get("slug").Str}.Authorize().GrantID
		sh.run("endpoint clients agent").prints(grant, "localhost:", "Test client")
		sh.run("endpoint disconnect agent", grant).prints("Disconnected")
		sh.run("endpoint disconnect agent", grant).fails(exitRefused, "no such client")
	}
}
