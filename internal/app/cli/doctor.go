package cli

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/doctor"
)

func doctorCommand() *cobra.Command {
	var load settingsLoader
	timeout := seconds(5)
	cmd := command("doctor", "Check the settings, the database, the key, the base URL, each hook and each sink", func(r *run) error {
		in := doctor.Input{Timeout: time.Duration(timeout) * time.Second}
		in.Config, in.Invalid = load()
		for _, entry := range os.Environ() {
			name, _, _ := strings.Cut(entry, "=")
			in.Variables = append(in.Variables, name)
		}
		report := doctor.Run(r.cmd.Context(), in)
		if err := printValue(r, report, drawCheckup); err != nil || report.Faults == 0 {
			return err
		}
		return fmt.Errorf("faults found: %d", report.Faults)
	})
	cmd.Long = cmd.Short + ".\n\n" +
		"Run it as the server's user, with the server's flags and variables. It changes\n" +
		"nothing, wakes no agent and sends no message. It exits with 1 on a fault."
	cmd.Flags().Var(&timeout, "timeout", "how long each call may take; a large body gets six times that")
	load = addSettings(cmd.Flags())
	return cmd
}

func drawCheckup(s *screen, report doctor.Report) {
	for _, f := range report.Findings {
		status := string(f.Status)
		if f.Status == doctor.Fault {
			status = strings.ToUpper(status)
		}
		s.line("%-8s %s: %s", status, f.Check+" "+f.Subject, f.Detail)
		if f.Advice != "" {
			s.line("         %s", f.Advice)
		}
	}
	if report.Faults == 0 {
		s.heading("No faults.")
	}
}
