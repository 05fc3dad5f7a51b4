package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/switchboard/switchboard/internal/op/setup"
)

// lookUp finds the secrets that the file at path names.
func lookUp(references []setup.Reference, path string) (secrets []setup.Secret) {
	for _, from := range references {
		s := setup.Secret{Reference: from}
		value, isSet := os.LookupEnv(from.Env)
		var err error
		if from.File != "" {
			value, err = readBeneath(filepath.Dir(path), from.File)
		}
		switch s.Value = strings.TrimSpace(value); {
		case err != nil:
			s.Missing = brief(err.Error())
		case from.Env != "" && !isSet:
			s.Missing = "is not set"
		case s.Value == "":
			s.Missing = "is empty"
		}
		secrets = append(secrets, s)
	}
	return secrets
}

// readBeneath follows no link out of the folder, so that a file from a checkout can't send any other away.
func readBeneath(folder, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", errors.New("must be beneath the set-up's own folder")
	}
	file, err := os.OpenInRoot(folder, name)
	if err != nil {
		return "", fmt.Errorf("can't be read (%w)", cmp.Or(errors.Unwrap(err), err))
	}
	defer file.Close()
	data, err := decodeText("can't be read", file)
	if err != nil {
		return "", err
	}
	return string(data), nil
}

// eachEndpoint stands for an endpoint's name in the path of --secrets-out.
const eachEndpoint = "{endpoint}"

// secretsOut is the zero value if secrets are printed.
type secretsOut struct {
	path string
	// alone is set if the set-up has one endpoint.
	alone bool
}

var notInFileName = regexp.MustCompile(`[^\pL\d_-]+`)

func endpointOf(made setup.Named) string {
	if made.Kind == "endpoint" {
		return made.Name
	}
	return made.Name[:strings.LastIndex(made.Name, "/")]
}

func (o secretsOut) pathFor(made setup.Named) string {
	return strings.ReplaceAll(o.path, eachEndpoint, notInFileName.ReplaceAllString(strings.ToLower(endpointOf(made)), "-"))
}

// name refuses two things whose secrets would get one variable in one file, where the later hides the other.
func (o *secretsOut) name(things []setup.Named) error {
	taken, endpoints := map[[3]string]string{}, 0
	for _, t := range things {
		if t.Kind == "endpoint" {
			endpoints++
		}
		place := [3]string{o.pathFor(t), t.Kind, setup.Variable(t.Name)}
		if other, found := taken[place]; found {
			return fmt.Errorf("the %ss %q and %q would share their variables; rename one, or leave the flag out", t.Kind, other, t.Name)
		}
		taken[place] = t.Name
	}
	o.alone = endpoints == 1
	return nil
}

// check finds out, before anything is minted, that the secrets can be written.
func (o secretsOut) check(setupPath string) error {
	path := strings.ReplaceAll(o.path, eachEndpoint, "endpoint")
	old, missing := os.Stat(path)
	if own, err := os.Stat(setupPath); missing == nil && err == nil && os.SameFile(old, own) {
		return errors.New("is the set-up itself; name another file")
	}
	if missing == nil && !old.Mode().IsRegular() || path == "-" {
		return errors.New("must be a plain file; leave the flag out to have the secrets printed")
	}
	if err := appendPrivately(path, ""); err != nil || missing == nil {
		return err
	}
	return os.Remove(path)
}

// write only adds, so no earlier secret is lost. A later line overrides an earlier one
// in a shell, in systemd's EnvironmentFile and in Docker's --env-file.
func (o secretsOut) write(shown []setup.Shown) error {
	if o.path == "" {
		return nil
	}
	lines := map[string]string{}
	for _, made := range shown {
		for _, v := range [][2]string{{"MCP URL", made.MCPURL}, {"token", made.Token}, {"ingest URL", made.IngestURL}, {made.Kind + " secret", made.SigningSecret}} {
			if v[1] == "" {
				continue
			}
			lines[o.pathFor(made.Named)] += setup.Variable(v[0]+" "+made.Name) + "=" + v[1] + "\n"
			// A file for one endpoint also has the names that work reads.
			if o.alone || strings.Contains(o.path, eachEndpoint) {
				lines[o.pathFor(made.Named)] += setup.Variable(v[0]) + "=" + v[1] + "\n"
			}
		}
	}
	for path, text := range lines {
		if err := appendPrivately(path, "\n"+text); err != nil {
			return fmt.Errorf("--secrets-out: %w", err)
		}
	}
	return nil
}

func appendPrivately(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	if err = file.Chmod(0o600); err == nil {
		_, err = file.WriteString(text)
	}
	return cmp.Or(err, file.Sync(), file.Close())
}

func lacksSecret(made setup.Shown) bool { return withoutSecrets([]setup.Shown{made})[0] == made }

func withoutSecrets(shown []setup.Shown) []setup.Shown {
	shown = slices.Clone(shown)
	for i := range shown {
		shown[i].Token, shown[i].SigningSecret = "", ""
		if !strings.HasSuffix(shown[i].IngestURL, shown[i].ID) {
			shown[i].IngestURL = ""
		}
	}
	return shown
}
