//go:build unix

package doctor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/switchboard/switchboard/test/testbed/program"
)

func TestBadValuesAreNamedAndNotShown(t *testing.T) {
	t.Parallel()
	doctor(t, Settings{"RETENTION": "soon", "DATABASE_URL": "mysql://u:hunter2@db", "SECRET_ENCRYPTION_KEY": "hunter3", "TLS_CERT": "a.pem"}).
		Finds("fault", "settings", "SWITCHBOARD_RETENTION").
		Finds("fault", "settings", "SWITCHBOARD_DATABASE_URL", "postgres://").
		Finds("fault", "settings", "SWITCHBOARD_SECRET_ENCRYPTION_KEY").
		Finds("fault", "settings", "SWITCHBOARD_TLS_KEY").
		Finds("skipped", "the rest").Omits("hunter")
}

func TestMisspeltVariables(t *testing.T) {
	t.Parallel()
	cmd := command(t, Settings{"BASEURL": "x", "ALLOW_CIDRS": "x", "ENCRYPTION_KEY": "hunter2", "COLOUR": "x", "API_KEY": "x", "URL": "x"})
	cmd.Env = append(cmd.Env, "SWITCHBORD_RETENTION=1d", "switchboard_data_dir=x")
	program.Doctor(t, cmd).
		Finds("fault", "settings", "SWITCHBOARD_BASEURL", "mean SWITCHBOARD_BASE_URL?").
		Finds("fault", "settings", "mean SWITCHBOARD_NOTIFY_HOOK_ALLOW_CIDRS?").
		Finds("fault", "settings", "mean SWITCHBOARD_SECRET_ENCRYPTION_KEY?").
		Finds("fault", "settings", "mean SWITCHBOARD_RETENTION?").
		Finds("fault", "settings", "mean SWITCHBOARD_DATA_DIR?").
		Finds("warning", "settings", "SWITCHBOARD_COLOUR").
		Omits("hunter2", "API_KEY", "SWITCHBOARD_URL")
}

// With no database there is no key, so the base URLs here are never called.
func TestRiskyCombinations(t *testing.T) {
	t.Parallel()
	doctor(t).Omits(`"check":"settings","status":"warning"`)
	for word, settings := range map[string]Settings{
		"Set SWITCHBOARD_BASE_URL": {"ADDR": ":0"},
		"plain HTTP, so anyone":    {"BASE_URL": "http://switchboard.invalid"},
		"TRUSTED_PROXIES":          {"TRUSTED_PROXIES": "0.0.0.0/0"},
		"a whole private network":  {"NOTIFY_HOOK_ALLOW_CIDRS": "10.0.0.0/8"},
		"only across the internet": {"PUSH_ALLOW_HTTP": "true"},
		"RETENTION":                {"RETENTION": "1h"},
		"METRICS_TOKEN":            {"METRICS_TOKEN": "abc"},
		"OIDC_ALLOW":               {"OIDC_ISSUER": "https://id.invalid", "OIDC_CLIENT_ID": "a", "OIDC_CLIENT_SECRET": "b", "OIDC_ALLOW": "gmail.com"},
	} {
		doctor(t, settings).Finds("warning", "settings", word)
	}
}

func TestMissingFoldersAreNotCreated(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := command(t, Settings{"DATA_DIR": filepath.Join(dir, "data"), "TLS_CERT": filepath.Join(dir, "a.pem"), "TLS_KEY": filepath.Join(dir, "b.pem")})
	cmd.Env = append(cmd.Env, "TMPDIR="+filepath.Join(dir, "temp"))
	program.Doctor(t, cmd).Finds("fault", "temporary folder", "TMPDIR").Finds("fault", "certificate", "a.pem").
		Finds("fault", "database", "switchboard.db").Finds("fault", "server", "Start it").Finds("skipped", "hook")
	if made := program.Must(os.ReadDir(dir)); len(made) > 0 {
		t.Errorf("it made %v", made)
	}
}

func TestForAPerson(t *testing.T) {
	t.Parallel()
	p := program.Start(t, command(t, Settings{"RETENSION": "1d"}))
	want := "FAULT    settings: SWITCHBOARD_RETENSION is not a setting, and is ignored\n         Did you mean SWITCHBOARD_RETENTION?\n"
	if code := p.Wait(); code != 1 || !strings.Contains(p.Output(), want) {
		t.Errorf("exit code %d after:\n%s", code, p.Output())
	}
}
