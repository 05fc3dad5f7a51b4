package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/switchboard/switchboard/internal/app/config"
)

// settingsLoader reads settings once the flags are parsed. A flag wins over its variable.
type settingsLoader func() (config.Config, error)

// addSettings adds a flag for each named setting, or for all if none is named.
func addSettings(flags *pflag.FlagSet, names ...string) settingsLoader {
	wanted := func(s config.Setting) bool { return len(names) == 0 || slices.Contains(names, s.Name) }
	for _, s := range config.Settings {
		if !wanted(s) {
			continue
		}
		if s.List {
			flags.StringSlice(s.Flag(), nil, s.Usage)
			continue
		}
		flags.String(s.Flag(), s.Default, s.Usage)
		if s.Switch {
			flags.Lookup(s.Flag()).NoOptDefVal = "true"
		}
	}
	return func() (config.Config, error) {
		return config.Load(func(s config.Setting) string {
			if !wanted(s) {
				return ""
			}
			flag := flags.Lookup(s.Flag())
			if !flag.Changed {
				return os.Getenv(s.Variable())
			}
			if list, ok := flag.Value.(pflag.SliceValue); ok {
				return strings.Join(list.GetSlice(), ",")
			}
			return flag.Value.String()
		})
	}
}
