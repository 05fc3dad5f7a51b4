package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
)

const configKey = "the Apprise configuration key"

func sinkCommand() *cobra.Command {
	return group("sink", "Manage where you are told of dead letters and other events",
		sinkAdd(),
		remote("list", "List your sinks, with how each one's last message went", func(r *run) error {
			return show(r, "list_sinks", struct{}{}, func(s *screen, list outbox.SinkList) {
				table(s, "sinks", list.Sinks, "NAME\tKIND\tSTATE\tCONNECTION\tBUDGET\tSUBSCRIPTIONS\tLAST SENT\tERROR\tTO\tQUIET HOURS", func(k outbox.Sink) []any {
					return []any{k.Name, k.Kind, sinkState(k), k.Connection, sinkBudget(k), len(k.Subscriptions), k.LastSentAt, k.LastError,
						cmp.Or(k.Options.Topic, k.Options.Tag), quietHours(k)}
				})
			})
		}),
		sinkEdit("change NAME", "Change the settings that you give; what the sink has not sent is tried at once", "change_sink"),
		sinkEdit("set NAME", "Change a sink, or create it on an existing connection, and send no test", "set_sink"),
		remote("test NAME", "Send a test message now", func(r *run) error {
			return showTrial(r, "test_sink", outbox.Ref{Name: r.arg}, "A test message was sent to %s.")
		}),
		remote("delete NAME", "Delete a sink, with what it has not sent", func(r *run) error {
			return confirm(r, "delete_sink", outbox.Ref{Name: r.arg}, "Deleted %s. Its connection stays until you run 'switchboard connection delete'.", r.arg)
		}))
}

// sinkFlags is the settings that add, change and set share.
type sinkFlags struct {
	connection, topic, tag  string
	priorities              map[string]int
	types                   map[string]string
	budget                  outbox.Budget
	quietHours, quietExcept string
}

var sinkFlagNames = []string{"connection", "topic", "tag", "priority", "type", "per-hour", "per-minute", "quiet-hours", "quiet-except"}

func (f *sinkFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.connection, "connection", "", "use the existing connection with this `name`")
	flags.StringVar(&f.topic, "topic", "", "ntfy: the `topic`")
	flags.StringVar(&f.tag, "tag", "", "Apprise: use the configuration's URLs with this `tag`, or all")
	flags.Var((*pairs[int])(&f.priorities), "priority", "Gotify and ntfy: a priority for a severity, as `pairs` such as low=1,high=4")
	flags.Var((*pairs[string])(&f.types), "type", "Apprise: a type for a severity, as `pairs` such as normal=info")
	flags.Var((*count)(&f.budget.PerHour), "per-hour", "the most messages in an hour (a new sink gets 30)")
	flags.Var((*count)(&f.budget.PerMinute), "per-minute", "the most messages in a minute (a new sink gets 10)")
	flags.StringVar(&f.quietHours, "quiet-hours", "", "hold messages in these `hours`, such as '22:00-07:00'; in your zone unless they start with TZ=. Empty is never")
	flags.StringVar(&f.quietExcept, "quiet-except", "", "send this `severity` and above in quiet hours too: normal or high. Empty holds everything")
}

// input lays the flags over a sink's options, since the API replaces those as a whole.
func (f *sinkFlags) input(r *run, options sink.Options) (outbox.SinkInput, error) {
	in := outbox.SinkInput{Ref: outbox.Ref{Name: r.arg}, Connection: f.connection, Options: &options}
	if r.given("topic") != "" {
		options.Topic = f.topic
	}
	if r.given("tag") != "" {
		options.Tag = f.tag
	}
	if f.budget != (outbox.Budget{}) {
		in.Budget = &f.budget
	}
	if r.given("quiet-hours") != "" {
		in.QuietHours = new(r.zoned(f.quietHours))
	}
	if r.given("quiet-except") != "" {
		in.QuietExcept = &f.quietExcept
	}
	if err := overlay("priority", f.priorities, &options.Priorities); err != nil {
		return in, err
	}
	return in, overlay("type", f.types, &options.Types)
}

// overlay sets the fields of onto that are named like the severities in pairs.
func overlay[V any](flag string, pairs map[string]V, onto any) error {
	if len(pairs) == 0 {
		return nil
	}
	for name := range pairs {
		if !slices.Contains(sink.Severities, sink.Severity(name)) {
			return usageError("--" + flag + ": before each = comes low, normal or high")
		}
	}
	return json.Unmarshal(encode(pairs), onto)
}

func sinkEdit(use, short, operation string) *cobra.Command {
	var flags sinkFlags
	var enable, disable, askKey bool
	cmd := remote(use, short, func(r *run) error {
		kept, err := r.keptOptions(flags.connection)
		if err != nil {
			return err
		}
		in, err := flags.input(r, kept)
		if err != nil {
			return err
		}
		if enable || disable {
			in.Enabled = &enable
		}
		if askKey || r.given(secretFile) != "" {
			if in.Options.ConfigKey, err = r.ask(question{what: configKey}); err != nil {
				return err
			}
		}
		return show(r, operation, in, drawSink)
	})
	flags.add(cmd)
	addAnswerFlag(cmd)
	cmd.Flags().BoolVar(&enable, "enable", false, "take in events and send again")
	cmd.Flags().BoolVar(&disable, "disable", false, "take in no events, and keep what is not yet sent")
	cmd.Flags().BoolVar(&askKey, "ask-key", false, "Apprise: ask for a new configuration key")
	cmd.MarkFlagsMutuallyExclusive("enable", "disable")
	cmd.MarkFlagsOneRequired(slices.Concat(sinkFlagNames, []string{"enable", "disable", "ask-key", secretFile})...)
	return cmd
}

// keptOptions returns the options of the sink that the argument names. One that
// is new, or moves to a connection of another kind, has none.
func (r *run) keptOptions(connection string) (sink.Options, error) {
	sinks, err := r.sinks()
	i := slices.IndexFunc(sinks, func(k outbox.Sink) bool { return refersTo(r.arg, k.Name, k.ID) })
	if err != nil || i < 0 {
		return sink.Options{}, err
	}
	if connection != "" {
		if c, err := r.findConnection(connection); err != nil || c.Kind != sinks[i].Kind {
			return sink.Options{}, err
		}
	}
	return sinks[i].Options, nil
}

func (r *run) sinks() ([]outbox.Sink, error) {
	list, _, err := fetch[outbox.SinkList](r, "list_sinks", struct{}{})
	return list.Sinks, err
}

func drawSink(s *screen, k outbox.Sink) {
	s.heading("Sink " + k.Name)
	s.fields("Kind", k.Kind, "Connection", k.Connection, "Topic", k.Options.Topic, "Tag", k.Options.Tag,
		"Priorities", bySeverity(k.Options.Priorities), "Types", bySeverity(k.Options.Types),
		"State", sinkState(k), "Budget", sinkBudget(k), "Quiet hours", quietHours(k), "Quiet until", k.QuietUntil, "Subscriptions", len(k.Subscriptions))
}

// bySeverity is the reverse of overlay.
func bySeverity(overrides any) (pairs []string) {
	var values map[sink.Severity]any
	_ = json.Unmarshal(encode(overrides), &values) // an object or null
	for _, severity := range sink.Severities {
		if value, set := values[severity]; set {
			pairs = append(pairs, fmt.Sprintf("%s=%v", severity, value))
		}
	}
	return pairs
}

func sinkState(k outbox.Sink) string {
	switch {
	case !k.Enabled:
		return "disabled"
	case k.LastError != "":
		return "failing"
	}
	return "enabled"
}

func quietHours(k outbox.Sink) string {
	if k.QuietHours == "" || k.QuietExcept == "" {
		return k.QuietHours
	}
	return k.QuietHours + " (" + stillSent(k.QuietExcept) + ")"
}

func stillSent(except sink.Severity) string {
	return map[sink.Severity]string{sink.Low: "everything is still sent", sink.Normal: "normal and high are still sent", sink.High: "high is still sent"}[except]
}

func sinkBudget(k outbox.Sink) string {
	return fmt.Sprintf("%d/h, %d/min", k.Budget.PerHour, k.Budget.PerMinute)
}
