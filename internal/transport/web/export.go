package web

import (
	"io"

	"github.com/switchboard/switchboard/internal/op/setup"
)

// downloadSetup has no counterpart that applies a file, whose secrets are in its owner's shell.
func downloadSetup(v *visit) error {
	exported, err := call[setup.Exported](v, "export_setup", struct{}{})
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/yaml")
	v.w.Header().Set("Content-Disposition", `attachment; filename="switchboard.yaml"`)
	_, _ = io.WriteString(v.w, exported.File) // a failure shows when it is sent
	return nil
}
