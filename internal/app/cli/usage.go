package cli

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/switchboard/switchboard/internal/platform/money"
	"github.com/switchboard/switchboard/internal/wire"
)

// dollars is a flag for an amount. It calls set only if it is given, since zero means something.
type dollars struct {
	set   func(float64)
	shown string
}

func (*dollars) Type() string     { return "dollars" }
func (d *dollars) String() string { return d.shown }

func (d *dollars) Set(value string) error {
	amount, err := money.ParseDollars(value)
	if err != nil {
		return fmt.Errorf("%w; a shell takes a $ away unless it is in single quotes", err)
	}
	d.set(amount)
	d.shown = fmt.Sprint(amount)
	return nil
}

// tokens is a flag for a count that may be zero.
type tokens struct {
	set   func(int)
	shown string
}

func (*tokens) Type() string     { return "number" }
func (t *tokens) String() string { return t.shown }

func (t *tokens) Set(value string) error {
	n, err := strconv.Atoi(value)
	if err != nil || n < 0 {
		return errors.New("must be a whole number")
	}
	t.set(n)
	t.shown = strconv.Itoa(n)
	return nil
}

// addUsageFlags leaves *usage nil unless one of them is given.
func addUsageFlags(cmd *cobra.Command, usage **wire.Usage) {
	given := func() *wire.Usage {
		if *usage == nil {
			*usage = &wire.Usage{}
		}
		return *usage
	}
	cmd.Flags().Var(&dollars{set: func(amount float64) { given().CostUSD = &amount }}, "cost", "what the attempt has cost so far, such as 0.42")
	cmd.Flags().Var(&tokens{set: func(n int) { given().InputTokens = n }}, "input-tokens", "the tokens that its model has read so far")
	cmd.Flags().Var(&tokens{set: func(n int) { given().OutputTokens = n }}, "output-tokens", "the tokens that its model has written so far")
}
