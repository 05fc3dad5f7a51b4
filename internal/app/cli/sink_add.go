package cli

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/account/endpoint"
	"github.com/switchboard/switchboard/internal/alert/outbox"
	"github.com/switchboard/switchboard/internal/alert/sink"
	"github.com/switchboard/switchboard/internal/platform/fault"
)

// sinkOrder is what sink add was asked to make.
type sinkOrder struct {
	flags  sinkFlags
	noTest bool
	sink   outbox.CreateInput
}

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
	cmd.MarkFlagsMutuallyExclusive("connection", askLogin)
	cmd.MarkFlagsMutuallyExclusive("connection", loginFile)
	cmd.Flags().BoolVar(&order.noTest, "no-test", false, "send no test, and keep the sink even if its server is down")
	return cmd
}

func (o *sinkOrder) run(r *run) error {
	if err := o.prepare(r); err != nil {
		return err
	}
	raw, err := r.server.call(r.cmd.Context(), "create_sink", o.sink)
	if fault.Is(err, fault.InvalidArgument) {
		err = fmt.Errorf("%w\nNothing was kept, so put it right and run the command again", err)
		if fault.InvalidField(err) == "test" {
			err = fmt.Errorf("%w.\nTo keep the sink whatever its server says, add --no-test", err)
		}
	}
	if err != nil {
		return err
	}
	return printJSON(r, raw, func(s *screen, k outbox.Sink) {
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
	o.sink.Test = !o.noTest
	if o.sink.SinkInput, err = o.flags.input(r, sink.Options{}); err != nil {
		return err
	}
	sinks, err := r.sinks()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(sinks, func(k outbox.Sink) bool { return k.Name == r.arg }); i >= 0 {
		return fault.New(fault.Conflict, "you have a sink named %s; delete it first, or replace its token with 'switchboard connection rotate %s'",
			r.arg, sinks[i].Connection)
	}
	if r.given("connection") != "" {
		return o.useConnection(r)
	}
	return o.describeServer(r)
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
	server, in := r.namedServer(), &o.sink
	in.Kind, in.AccountKey = server.Kind, server.AccountKey
	q := connectionSecrets[in.Kind]
	switch in.Kind {
	case ntfy:
		in.AccountKey, in.Options.Topic = splitTopic(in.AccountKey, in.Options.Topic)
		if in.Options.Topic == "" {
			return usageError("--ntfy needs a topic: give a URL such as https://ntfy.example.com/my-topic, with no query, or add --topic")
		}
	case apprise:
		q = question{what: configKey + ", or else Apprise URLs"}
	}
	if in.Login, err = r.login(); err != nil {
		return err
	}
	in.Secret, err = r.ask(q)
	if in.Kind == apprise && !strings.Contains(in.Secret, "://") {
		in.Options.ConfigKey, in.Secret = in.Secret, ""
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
