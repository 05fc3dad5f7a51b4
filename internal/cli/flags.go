package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/switchboard/switchboard/internal/duration"
)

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
