package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/endpoint"
	"github.com/switchboard/switchboard/internal/fault"
	"github.com/switchboard/switchboard/internal/notify"
	"github.com/switchboard/switchboard/internal/notify/sink"
	"github.com/switchboard/switchboard/internal/op"
	"github.com/switchboard/switchboard/internal/vault"
)

// sinkOrder is what sink add was asked to make. It ends with a sink that
// works or with none, so the same command can always be run again.
type sinkOrder struct {
	flags  sinkFlags
	noTest bool

	sink notify.SinkInput
	// server is empty if the sink goes on an existing connection.
	server vault.CreateInput
	// takeOver is set if server stands for a connection that only needs its secret.
	takeOver bool
	// made is what has to be undone after a failure, oldest first.
	made []madeThing
}

type madeThing struct{ noun, name string }

func sinkAdd() *cobra.Command {
	var order sinkOrder
	cmd := remote("add NAME", "Set up a sink with its connection, and send it a test", order.run)
	cmd.Long = cmd.Short + ".\n\nThe secret is asked for on a terminal, and otherwise read from standard input.\n" +
		"If the test fails, the sink is not kept."
	cmd.Example = "  switchboard sink add phone --gotify https://gotify.example.com\n" +
		"  switchboard sink add phone --ntfy https://ntfy.example.com/my-topic\n" +
		"  switchboard sink add team --apprise https://apprise.example.com --tag all"
	order.flags.add(cmd)
	addServerFlags(cmd, "connection")
	cmd.Flags().BoolVar(&order.noTest, "no-test", false, "send no test, and keep the sink even if its server is down")
	return cmd
}

func (o *sinkOrder) run(r *run) error {
	if err := o.prepare(r); err != nil {
		return err
	}
	// From here an interrupt must undo what was made, as a refusal does.
	ctx, stop := signal.NotifyContext(r.cmd.Context(), os.Interrupt, syscall.SIGTERM)
	result, err := o.build(ctx, r)
	stop()
	if err != nil {
		return o.undo(r, err)
	}
	return printJSON(r, encode(result), func(s *screen, k notify.Sink) {
		drawSink(s, k)
		if !o.noTest {
			s.line("\nA test message was sent to %s.", k.Name)
		}
	})
}

// prepare changes nothing, and asks for the secret last so that it is not typed in vain.
func (o *sinkOrder) prepare(r *run) (err error) {
	if r.arg, err = endpoint.CleanName("name", r.arg); err != nil {
		return err
	}
	if o.sink, err = o.flags.input(r, sink.Options{}); err != nil {
		return err
	}
	sinks, err := r.sinks()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(sinks, func(k notify.Sink) bool { return k.Name == r.arg }); i >= 0 {
		return fault.New(fault.Conflict, "you have a sink named %s; delete it first, or replace its token with 'switchboard connection rotate %s'",
			r.arg, sinks[i].Connection)
	}
	if r.given("connection") != "" {
		return o.useConnection(r)
	}
	if err := o.describeServer(r); err != nil {
		return err
	}
	return o.nameConnection(r, sinks)
}

func (o *sinkOrder) useConnection(r *run) error {
	c, err := r.findConnection(o.sink.Connection)
	switch {
	case err != nil:
	case c.Kind == apprise:
		o.sink.Options.ConfigKey, err = r.ask(question{what: configKey, optional: c.HasSecret})
	case r.given(secretFile) != "":
		err = usageError("--" + secretFile + ": the connection holds the token; 'switchboard connection rotate' replaces it")
	}
	return err
}

func (o *sinkOrder) describeServer(r *run) (err error) {
	o.server = r.namedServer()
	q, options := connectionSecrets[o.server.Kind], o.sink.Options
	switch o.server.Kind {
	case ntfy:
		if o.server.AccountKey, options.Topic = splitTopic(o.server.AccountKey, options.Topic); options.Topic == "" {
			return usageError("--ntfy needs a topic: give a URL such as https://ntfy.example.com/my-topic, with no query, or add --topic")
		}
	case apprise:
		q = question{what: configKey + ", or else Apprise URLs"}
	}
	o.server.Secret, err = r.ask(q)
	if o.server.Kind == apprise && !strings.Contains(o.server.Secret, "://") {
		options.ConfigKey, o.server.Secret = o.server.Secret, ""
	}
	return err
}

// splitTopic takes the topic off the end of a URL. If a different one is given,
// the whole URL is the server's, which may be under a path.
func splitTopic(address, given string) (server, topic string) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Path == "" || strings.ContainsAny(address, "?#") {
		return address, given
	}
	i := strings.LastIndex(address, "/")
	if last := address[i+1:]; given == "" || given == last {
		return address[:i], last
	}
	return address, given
}

// nameConnection names the connection after the sink. One that a deleted sink
// left behind for the same server is taken over; any other is stepped around.
func (o *sinkOrder) nameConnection(r *run, sinks []notify.Sink) error {
	all, err := r.connections()
	if err != nil {
		return err
	}
	o.server.Name = vault.FreeName(r.arg, func(name string) bool {
		i := slices.IndexFunc(all, func(c vault.Connection) bool { return c.Name == name })
		if i < 0 {
			return false
		}
		c := all[i]
		inUse := slices.ContainsFunc(sinks, func(k notify.Sink) bool { return k.Connection == c.Name })
		unwantedSecret := c.HasSecret && o.server.Secret == ""
		o.takeOver = c.Kind == o.server.Kind && c.AccountKey == o.server.AccountKey && !inUse && !unwantedSecret
		return !o.takeOver
	})
	return nil
}

// build returns the API's answer for the sink, with that for the test as one more member.
func (o *sinkOrder) build(ctx context.Context, r *run) (result op.Args, err error) {
	if err := o.connect(ctx, r); err != nil {
		return nil, err
	}
	raw, err := r.server.call(ctx, "create_sink", o.sink)
	if err != nil {
		return nil, err
	}
	o.made = append(o.made, madeThing{"sink", o.sink.Name})
	if err := json.Unmarshal(raw, &result); err != nil || o.noTest {
		return result, err
	}
	if result["test"], err = r.server.call(ctx, "test_sink", o.sink.Ref); err != nil {
		return nil, err
	}
	var trial notify.Trial
	if err := json.Unmarshal(result["test"], &trial); err != nil || trial.OK {
		return result, err
	}
	if o.server.Kind != "" {
		trial = trial.Undone()
	}
	return nil, fmt.Errorf("%w\nTo keep the sink whatever its server says, add --no-test", failedTrial(trial))
}

func (o *sinkOrder) connect(ctx context.Context, r *run) (err error) {
	if o.server.Kind == "" {
		return nil
	}
	o.sink.Connection = o.server.Name
	switch {
	case !o.takeOver:
		if _, err = r.server.call(ctx, "create_connection", o.server); err == nil {
			o.made = append(o.made, madeThing{"connection", o.server.Name})
		}
	case o.server.Secret != "":
		_, err = r.server.call(ctx, "rotate_connection", vault.RotateInput{Ref: vault.Ref{Name: o.server.Name}, Secret: o.server.Secret})
	}
	return err
}

func (o *sinkOrder) undo(r *run, cause error) error {
	if len(o.made) == 0 {
		return cause
	}
	for _, thing := range slices.Backward(o.made) {
		if _, err := r.server.call(r.cmd.Context(), "delete_"+thing.noun, map[string]string{"name": thing.name}); err != nil {
			return fmt.Errorf("%w\nThe half-made %s is still there (%w).\nRun: switchboard %[2]s delete %[4]s", cause, thing.noun, err, thing.name)
		}
	}
	return fmt.Errorf("%w\nNothing new was kept, so put it right and run the command again", cause)
}
