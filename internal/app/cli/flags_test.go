package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// TestNoRepeatedFlagDropsAValue gives each flag of each command two values.
// Both must be kept, or the flag refused by name.
func TestNoRepeatedFlagDropsAValue(t *testing.T) {
	parse := func(path []string, name string, values ...string) (*pflag.Flag, error) {
		cmd, _, err := rootCommand().Find(path)
		if err != nil {
			t.Fatal(err)
		}
		var args []string
		for _, value := range values {
			args = append(args, "--"+name+"="+value)
		}
		if err := cmd.ParseFlags(args); err != nil {
			return nil, cmd.FlagErrorFunc()(cmd, err)
		}
		return cmd.Flag(name), nil
	}
	tried := 0
	var walk func(cmd *cobra.Command)
	walk = func(cmd *cobra.Command) {
		path := strings.Fields(cmd.CommandPath())[1:]
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			tried++
			samples := [][]string{{"17", "29"}, {"true", "false"}, {"17s", "29s"}, {"low=17", "high=29"}}
			i := slices.IndexFunc(samples, func(values []string) bool { return flag.Value.Set(values[0]) == nil })
			if i < 0 {
				t.Fatalf("%s --%s takes none of the samples", path, flag.Name)
			}
			first, second := samples[i][0], samples[i][1]
			if _, err := parse(path, flag.Name, first, first); err != nil {
				t.Errorf("%s --%s, twice the same: %v", path, flag.Name, err)
			}
			switch got, err := parse(path, flag.Name, first, second); {
			case err != nil && (!strings.Contains(err.Error(), "--"+flag.Name+" ") || strings.Contains(err.Error(), second)):
				t.Errorf("%s --%s: %q must name the flag, and not a value, which may be a secret", path, flag.Name, err)
			case err == nil && (!strings.Contains(got.Value.String(), first) || !strings.Contains(got.Value.String(), second)):
				t.Errorf("%s --%s keeps only %s of %s and %s", path, flag.Name, got.Value, first, second)
			}
		})
		for _, sub := range cmd.Commands() {
			walk(sub)
		}
	}
	if walk(rootCommand()); tried < 300 {
		t.Errorf("only %d flags were tried", tried)
	}
}

func TestRepeatedFlagsAddUpOrAreRefused(t *testing.T) {
	sh, _ := local(t)
	equal(t, sh.json("endpoint vend agent --queue a,b --queue c --ttl 1h --ttl 1h").Get("queues").Raw, `["a","b","c"]`)
	sh.run("todo list --state done --state pending").fails(exitUsage, "--state is given twice")
	sh.run("--json todo list --json=false").fails(exitUsage, "--json is given twice")
	sh.run("sink set x --priority low=1 --priority high=4,low=2").fails(exitUsage, "--priority", "low")
	sh.run("sink set x --type low=info,low=warning").fails(exitUsage, "--type", "low")
}

func TestSettingsThatAreListsAddUp(t *testing.T) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	load := addSettings(flags, "DATA_DIR", "TRUSTED_PROXIES", "OIDC_ALLOW")
	if err := flags.Parse(strings.Fields("--data-dir d --trusted-proxies 10.0.0.1,10.0.0.2 --trusted-proxies 10.1.0.0/16")); err != nil {
		t.Fatal(err)
	}
	c, err := load()
	equal(t, err, nil)
	equal(t, len(c.TrustedProxies), 3)
	equal(t, flags.Lookup("oidc-allow").Value.Type(), "stringSlice")
}
