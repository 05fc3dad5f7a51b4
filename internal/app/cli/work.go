package cli

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/app/config"
	mcpclient "github.com/switchboard/switchboard/internal/client/remote"
	"github.com/switchboard/switchboard/internal/client/worker"
	"github.com/switchboard/switchboard/internal/platform/heap"
	"github.com/switchboard/switchboard/internal/wire"
)

const longestLease = 24 * time.Hour

// Without a limit the heap grows to twice what is in use. A run needs its share only if it prints faster than its log is sent.
const workerMemory, runMemory = 24 << 20, 5 << 20

// workFlags are the flags that a Worker does not take as they are.
type workFlags struct {
	timeout, grace, lease seconds
	endpoint, listen      string
	queues                []string
	load                  settingsLoader
	runs                  runFlags
}

func workCommand() *cobra.Command {
	w := worker.Worker{Concurrency: 1}
	f := workFlags{timeout: 30 * 60, grace: 30, lease: 2 * 60}
	cmd := command("work -- COMMAND…", "Run a command for each todo", func(r *run) error {
		w.Command = r.cmd.Flags().Args()
		if err := f.apply(r, &w); err != nil {
			return err
		}
		defer heap.Limit(workerMemory + int64(w.Concurrency)*runMemory)()
		// A closed output pipe must not end the worker. The signal is caught, since commands would inherit an ignored one.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		signals := make(chan os.Signal, 2)
		signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
		if !signal.Ignored(syscall.SIGHUP) { // listening would undo nohup
			signal.Notify(signals, syscall.SIGHUP)
		}
		defer signal.Stop(signals)
		defer w.Close(signals)
		if err := w.Run(signals); err != nil {
			printError(w.Errors(), err) // standard error itself may be a pipe that nobody reads
			return errPrinted
		}
		return nil
	})
	cmd.DisableFlagsInUseLine = true
	cmd.Long = "Claim todos, and run COMMAND for each, without a shell. It gets the todo as JSON on\n" +
		"standard input. Exit 0 completes the todo, 75 postpones it, 65 fails it for good, and\n" +
		"anything else fails it for a retry. Flags go before the --.\n\n" +
		"With --acp, COMMAND is an agent that speaks the Agent Client Protocol. It gets the\n" +
		"--prompt and the todo, and ends the todo by calling the tool finish.\n\n" +
		"COMMAND can't read or change the server's data folder. That is no general sandbox.\n\n" +
		"Set " + mcpclient.URLVariable + " and " + mcpclient.TokenVariable + ", or as the owner use --endpoint."
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("COMMAND is missing; write it after --, as in: %s -- YOUR_AGENT", cmd.CommandPath())
		}
		return nil
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the command's name is the command's
	flags.StringArrayVar(&f.queues, "queue", nil, "only from these `queues`; repeat the flag, or put commas between")
	flags.Var((*count)(&w.Concurrency), "concurrency", "how many commands may run at once")
	flags.Var(&f.timeout, "timeout", "end a command, and fail its todo, after this long")
	flags.Var(wait{&f.grace}, "grace", "how long commands may go on after SIGTERM or Ctrl-C")
	flags.Var(&f.lease, "lease", "how long a todo stays this worker's without a heartbeat")
	flags.BoolVar(&w.IgnorePresence, "ignore-presence", false, "work even while the endpoint is out")
	flags.BoolVar(&w.Drain, "drain", false, "exit once there is nothing to claim")
	flags.BoolVar(&w.Unconfined, "unconfined", false, "let commands read and change the server's data folder, and use sudo")
	flags.StringVar(&f.listen, "listen", "", "hold no connection, and drain when a notify hook signed with "+worker.SecretVariable+" comes to this `address`")
	flags.StringVar(&f.endpoint, "endpoint", "", "work as the owner, on the endpoint with this `slug` or name")
	f.runs.add(cmd)
	addTeamFlag(cmd)
	f.load = addSettings(flags, "DATA_DIR")
	flags.Lookup("data-dir").Usage = "the data `folder` of the server on this machine, which commands are kept from and --endpoint takes its key from"
	flags.Lookup("json").Usage = "log as JSON"
	for name, shown := range map[string]string{"timeout": "30m", "grace": "30s", "lease": "2m"} {
		flags.Lookup(name).DefValue = shown
	}
	cmd.MarkFlagsMutuallyExclusive("drain", "listen")
	return cmd
}

func (f *workFlags) apply(r *run, w *worker.Worker) (err error) {
	for _, name := range []string{"listen", "endpoint", "data-dir", "workspace", "prompt", "allow"} {
		// An unset shell variable must not pass for a flag that was left out.
		if r.given(name) != "" && strings.TrimSpace(r.cmd.Flag(name).Value.String()) == "" {
			return usageError("--" + name + " is empty")
		}
	}
	for _, list := range f.queues {
		for name := range strings.SplitSeq(list, ",") {
			w.Queues = append(w.Queues, strings.TrimSpace(name))
		}
	}
	if slices.Contains(w.Queues, "") {
		return usageError("--queue is empty")
	}
	w.Timeout, w.Grace, w.Lease = time.Duration(f.timeout)*time.Second, time.Duration(f.grace)*time.Second, time.Duration(f.lease)*time.Second
	if w.Lease > longestLease {
		return usageError("--lease may be 24h at most; heartbeats renew it for as long as the command runs")
	}
	defaults, _ := config.Load(func(config.Setting) string { return "" }) // with no home there is no default folder
	w.Hide = worker.ServerPlaces(defaults.DataDir, r.cmd.Flag("data-dir").Value.String(), os.Getenv(worker.DataDirVariable))
	w.Console = worker.NewConsole(r.cmd.OutOrStdout(), r.cmd.ErrOrStderr(), r.json)
	if f.listen != "" {
		if w.Listener, err = worker.NewListener(f.listen, os.Getenv(worker.SecretVariable)); err != nil {
			return err
		}
	}
	if w.Agent, err = f.runs.agent(r); err != nil {
		return err
	}
	var credential string
	if w.Server, credential, err = f.server(r); err != nil {
		return err
	}
	w.Workspaces, err = f.runs.workspaces(credential)
	return err
}

// server also returns the token or key that opens it.
func (f *workFlags) server(r *run) (_ worker.Server, credential string, _ error) {
	if f.endpoint == "" {
		if r.given("team") != "" {
			return nil, "", usageError("--team goes with --endpoint; an endpoint's token needs none")
		}
		e, err := mcpclient.FromEnv()
		if err != nil {
			return nil, "", fmt.Errorf("%w. The endpoint's owner can use --endpoint NAME instead", err)
		}
		return &worker.Token{Endpoint: e}, e.Token, nil
	}
	c, err := r.connect(f.load)
	if err != nil {
		return nil, "", err
	}
	// A name that cannot go in a request fails here, or the worker would take that error for an outage.
	var probe wire.NextInput
	probe.Endpoint = f.endpoint
	if _, err := c.request(r.cmd.Context(), "claim_next", probe); err != nil {
		return nil, "", err
	}
	return worker.Owner{URL: c.base, Endpoint: f.endpoint, API: c.call}, c.key, nil
}
