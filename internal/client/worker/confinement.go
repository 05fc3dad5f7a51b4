package worker

import (
	"fmt"

	"github.com/switchboard/switchboard/internal/client/confine"
	"github.com/switchboard/switchboard/internal/client/guard"
)

// confine settles how commands are confined, and logs it.
func (w *Worker) confine() error {
	if w.Unconfined {
		guard.HideSecrets()
		w.Log.Warn("commands are not confined", "reason", "--unconfined")
		return nil
	}
	c, err := confine.New(w.Hide, w.folder(), func(plan confine.Plan) error {
		return guard.Command{Env: w.environment(), Confine: plan}.Try()
	})
	if err != nil {
		return unconfinable(err)
	}
	w.confiner = c
	// A process with hidden memory can't set up a user namespace, which hides it from commands anyway.
	if c.Mechanism != confine.Namespaces {
		guard.HideSecrets()
	}
	if c.Mechanism == confine.None {
		w.Log.Info("commands are not confined", "reason", "this system has no way to, and this user can read no data folder")
		return nil
	}
	plan, err := c.Plan(w.folder())
	w.mechanism = plan.Mechanism
	w.Log.Info("commands are confined", "mechanism", c.Mechanism, "hidden", plan.Hidden)
	return err
}

func unconfinable(err error) error {
	return fmt.Errorf("the command could read the server's keys: %w. Run the worker as another user, who can't read them, or accept that with --unconfined", err)
}

// folder is where commands run, or "" for the worker's own.
func (w *Worker) folder() string {
	if w.Workspaces == nil {
		return ""
	}
	return w.Workspaces.Dir
}
