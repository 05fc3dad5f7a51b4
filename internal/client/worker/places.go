package worker

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/switchboard/switchboard/internal/client/confine"
)

// DataDirVariable names the server's data folder.
const DataDirVariable = "SWITCHBOARD_DATA_DIR"

// Where the Debian package keeps its service's secrets.
const (
	packageData     = "/var/lib/switchboard"
	packageBackups  = "/var/backups/switchboard"
	packageSettings = "/etc/switchboard/switchboard.env"
)

// ServerPlaces returns where a server on this machine may keep its data.
// usual is the default folder, and named are those that settings give; any may be empty.
func ServerPlaces(usual string, named ...string) confine.Places {
	places := confine.Places{Default: usual, Others: append(packagePlaces(), homePlaces()...)}
	for _, name := range named {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if path, err := filepath.Abs(name); err == nil {
			places.Named = append(places.Named, path)
		}
	}
	return places
}

func packagePlaces() []string {
	places := []string{packageData, packageBackups, packageSettings}
	settings, _ := os.ReadFile(packageSettings) // as a rule only root can
	for line := range strings.Lines(string(settings)) {
		name, value, _ := strings.Cut(line, "=")
		value = strings.Trim(value, " \t\r\n'\"")
		if strings.TrimSpace(name) == DataDirVariable && filepath.IsAbs(value) {
			places = append(places, filepath.Clean(value))
		}
	}
	return places
}

// homePlaces are the default folders of a server that was started with other
// variables than the worker, or by the person who ran the worker with sudo.
func homePlaces() (places []string) {
	homes := []string{os.Getenv("HOME")}
	if self, err := user.Current(); err == nil {
		homes = append(homes, self.HomeDir)
	}
	if caller, err := user.Lookup(os.Getenv("SUDO_USER")); err == nil {
		homes = append(homes, caller.HomeDir)
	}
	data := ".local/share"
	if runtime.GOOS == "darwin" {
		data = "Library/Application Support"
	}
	for _, home := range homes {
		if filepath.IsAbs(home) {
			places = append(places, filepath.Join(home, data, "switchboard"))
		}
	}
	return places
}
