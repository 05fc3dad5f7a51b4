// Package confine keeps a command away from a server's files and from the
// memory of other processes. It is no general sandbox: the command keeps the
// network and every other file of its user.
//
// A worker makes one Confiner, and asks it for a Plan for each command. It
// starts a helper process with Mechanism.Prepare, and the helper calls Plan.Start.
package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mechanism is what the system confines a command with.
type Mechanism string

// The mechanisms, by the names that the log gives them.
const (
	None        Mechanism = "none"
	Namespaces  Mechanism = "namespaces"
	Landlock    Mechanism = "landlock"
	SandboxExec Mechanism = "sandbox-exec"
)

// Places are the absolute paths to hide. None of them has to exist.
type Places struct {
	// Named are the data folders that the worker's settings name.
	Named []string
	// Default is the data folder of a server with no settings, if there is one.
	Default string
	// Others are files and folders that are hidden only once they exist.
	Others []string
}

// Plan is how to confine one command. The zero Plan confines nothing.
type Plan struct {
	Mechanism Mechanism
	// Hidden holds no symbolic link, and no path that is inside another.
	Hidden []string
}

// Confiner makes plans, and may be used by several goroutines.
type Confiner struct {
	Mechanism Mechanism
	// unavailable says why each better mechanism was passed over.
	unavailable error

	places Places
	// opened is what was there at the start, kept open to find it if it is moved.
	opened []*os.File
}

// New chooses the best mechanism that works here, and fails if a place would
// be left open. try must call Plan.Try in a helper process, since a system may
// grant a namespace and then refuse what is done in it.
func New(places Places, working string, try func(Plan) error) (*Confiner, error) {
	c := &Confiner{Mechanism: None, places: places}
	for _, mechanism := range mechanisms {
		err := try(Plan{Mechanism: mechanism})
		if err == nil {
			c.Mechanism = mechanism
			break
		}
		c.unavailable = errors.Join(c.unavailable, fmt.Errorf("%s: %w", mechanism, err))
	}
	plan, err := c.Plan(working)
	if err != nil || c.Mechanism == None {
		return c, err
	}
	for _, path := range plan.Hidden {
		if file, err := os.Open(path); err == nil {
			c.opened = append(c.opened, file)
		}
	}
	return c, try(plan)
}

// Plan looks at the places afresh, since a server may have started since the
// last command. working is where the command runs, or "" for here. A nil Confiner gives the zero Plan.
func (c *Confiner) Plan(working string) (Plan, error) {
	if c == nil {
		return Plan{}, nil
	}
	hidden := c.hidden()
	if c.Mechanism == None {
		if open := slices.DeleteFunc(hidden, isEmptyFolder); len(open) > 0 {
			return Plan{}, fmt.Errorf("this system can't hide %s%s", strings.Join(open, " and "), because(c.unavailable))
		}
		return Plan{}, nil
	}
	working, _ = filepath.Abs(working) // a folder that was removed holds nothing
	here := locate(working).path
	for _, path := range hidden {
		if inside(here, path) {
			return Plan{}, fmt.Errorf("the working folder is in %s, which is to be hidden; start the worker in another folder, or give it another --workspace", path)
		}
	}
	return Plan{Mechanism: c.Mechanism, Hidden: hidden}, nil
}

func because(err error) string {
	if err == nil {
		return ""
	}
	return " (" + strings.ReplaceAll(err.Error(), "\n", "; ") + ")"
}
