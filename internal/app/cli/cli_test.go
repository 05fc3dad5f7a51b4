package cli

import "testing"

func TestMistakesInTheCommandLineExit2(t *testing.T) {
	sh, _ := local(t)
	for line, word := range map[string]string{
		"":                                    "name a command",
		"todo":                                "claim",
		"admin user":                          "add, list",
		"nonsense":                            `unknown command "nonsense"`,
		"todo lst --all":                      "did you mean list",
		"admin user remove x":                 `unknown command "remove"`,
		"--nonsense":                          "--nonsense",
		"todo list --nonsense":                "--nonsense",
		"serve --nonsense":                    "--nonsense",
		"serve now":                           "now",
		"todo show":                           "ID is missing",
		"todo add two words":                  "too many arguments",
		"todo claim td_1 --wait 5":            "--wait",
		"todo claim --lease 0":                "above zero",
		"todo claim --wait soon":              "length of time",
		"todo list --limit 2 --all":           "limit",
		"todo add x --text":                   "--payload",
		"webhook add":                         "source",
		"webhook trust wh_1":                  "trust-all",
		"webhook delete ../endpoints/x":       "neither an id nor a slug",
		"todo show .":                         "neither an id nor a slug",
		"webhook set wh_1":                    "targets",
		"webhook set wh_1 --expect-every 24":  "with its unit",
		"webhook set wh_1 --queue=":           "--queue is empty",
		"webhook add --source slack --trust=": "--trust is empty",
		"webhook rules set wh_1":              "FILE is missing",
		"webhook rules test wh_1 --event=":    "--event is empty",
		"webhook rules test wh_1 --kind push": "add --payload",
		"webhook rules test wh_1 --payload - --rules -":  "only one",
		"webhook rules test wh_1 --payload - --header x": "Name: value",
		"quarantine release":                             "either ids or --all",
		"quarantine release ev_1 --all":                  "either ids or --all",
		"quarantine release --all --trust":               "add --actor",
		"quarantine discard --all --actor=":              "--actor is empty",
		"quarantine discard --webhook wh_1":              "narrows --all",
		"endpoint vend x --events push":                  "add --source",
		"endpoint change":                                "max-attempts",
		"endpoint ack x":                                 "RING is missing",
		"endpoint clock-out x --for=":                    "--for is empty",
		"todo claim td_1 --only-if-in":                   "--only-if-in",
		"digest add x":                                   "schedule",
		"digest change x":                                "age-threshold",
		"digest change x --schedule=":                    "--schedule is empty",
		"sink add x --cairn http://127.0.0.1:1":          "--cairn",
		"endpoint revoke":                                "ENDPOINT is missing",
		"endpoint vend x --trust octocat":                "add --source",
		"endpoint vend x --env --json":                   "env",
		"endpoint vend x --max-attempts 0":               "above zero",
	} {
		sh.run(line).fails(exitUsage, word, "--help")
	}
	sh.run("todo claim", "").fails(exitUsage, "ID is empty")
	sh.run("endpoint list --revoked").prints("No endpoints.")
}

func TestRefusalsExit1AndAnEmptyQueue3(t *testing.T) {
	sh, _ := local(t)
	sh.run("endpoint vend agent").prints()
	sh.run("todo show td_unknown --json").fails(exitRefused, "not_found")
	sh.run("todo list --state asleep").fails(exitRefused, "invalid_argument: state")
	sh.run("todo claim --wait 1h").fails(exitRefused, "--wait")
	sh.run("todo claim").fails(exitEmpty, "nothing to claim")

	empty := sh.run("--json todo claim")
	equal(t, empty.code, exitEmpty)
	equal(t, empty.stdout, `{"empty":true}`+"\n")
}

func TestABadSettingOfServeIsNamed(t *testing.T) {
	t.Setenv("SWITCHBOARD_DATA_DIR", t.TempDir())
	t.Setenv("SWITCHBOARD_RETENTION", "30")
	shell{t: t}.run("serve --addr nowhere").fails(exitRefused, "SWITCHBOARD_ADDR", "SWITCHBOARD_RETENTION")
}

func TestVersionAndHelpNeedNoServer(t *testing.T) {
	sh := shell{t: t}
	sh.run("version").prints("switchboard " + sh.json("version").Get("version").Str)
	sh.run("--help").prints("endpoint", "Exit codes")
	sh.run("todo claim --help").prints("--wait")
}
