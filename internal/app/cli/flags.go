package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/switchboard/switchboard/internal/platform/duration"
)

var errRepeated = errors.New("is given twice, with different values; it takes one")

// refuseRepeats guards every flag at or below root that takes one value, of
// which pflag would keep the last. A flag that adds up says so by being a
// pflag.SliceValue or pairs.
func refuseRepeats(root *cobra.Command) {
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok && errors.Is(err, errRepeated) {
			return fmt.Errorf("--%s %w", bad.GetFlag().Name, errRepeated) // pflag's words repeat the value, which may be a secret
		}
		return err
	})
	guard := func(flag *pflag.Flag) {
		switch flag.Value.(type) {
		case pflag.SliceValue, *pairs[int], *pairs[string], *single:
		default:
			flag.Value = &single{Value: flag.Value}
		}
	}
	root.Flags().VisitAll(guard)
	root.PersistentFlags().VisitAll(guard)
	for _, cmd := range root.Commands() {
		refuseRepeats(cmd)
	}
}

// single is a flag that may be given again only with the same meaning.
type single struct {
	pflag.Value
	given bool
}

func (s *single) Set(value string) error {
	before := s.String()
	if err := s.Value.Set(value); err != nil {
		return err
	}
	if s.given && s.String() != before {
		return errRepeated
	}
	s.given = true
	return nil
}

// pairs is a flag for names with values, as in low=1,high=4. Each name has one value.
type pairs[V int | string] map[string]V

func (*pairs[V]) Type() string { return "pairs" }

func (p *pairs[V]) String() string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(*p)) {
		all = append(all, fmt.Sprintf("%s=%v", name, (*p)[name]))
	}
	return strings.Join(all, ",")
}

func (p *pairs[V]) Set(list string) error {
	if *p == nil {
		*p = pairs[V]{}
	}
	for pair := range strings.SplitSeq(list, ",") {
		name, text, found := strings.Cut(pair, "=")
		if !found {
			return fmt.Errorf("%q must be a name, = and a value", pair)
		}
		name, text = strings.TrimSpace(name), strings.TrimSpace(text)
		var value V
		switch into := any(&value).(type) {
		case *string:
			*into = text
		case *int:
			n, err := strconv.Atoi(text)
			if err != nil {
				return fmt.Errorf("%s must be a whole number", name)
			}
			*into = n
		}
		if before, given := (*p)[name]; given && before != value {
			return fmt.Errorf("%s is given twice, with different values", name)
		}
		(*p)[name] = value
	}
	return nil
}

// count is a flag for a number above zero. The API's types cannot carry a
// zero, which would silently become the default.
type count int

func (c *count) String() string { return strconv.Itoa(int(*c)) }
func (*count) Type() string     { return "number" }

func (c *count) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 1 {
		return errors.New("must be a whole number above zero")
	}
	*c = count(n)
	return nil
}

// seconds is a flag for a length of time, which the API takes in whole seconds.
type seconds int

func (s *seconds) String() string { return strconv.Itoa(int(*s)) }
func (*seconds) Type() string     { return "time" }

func (s *seconds) Set(value string) error {
	if _, err := strconv.Atoi(value); err == nil {
		value += "s"
	}
	d, err := duration.Parse(value)
	*s = seconds((d + time.Second - 1) / time.Second)
	return err
}

// wait is seconds that may be zero.
type wait struct{ *seconds }

func (w wait) Set(value string) error {
	if value == "0" || value == "0s" {
		*w.seconds = 0
		return nil
	}
	return w.seconds.Set(value)
}
