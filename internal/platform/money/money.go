// Package money holds amounts as whole numbers, so that sums and limits are exact.
package money

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// USD is millionths of a dollar. In JSON it is a number of dollars.
type USD int

// Dollar is one.
const Dollar USD = 1_000_000

// FromDollars rounds to the nearest millionth. Only zero becomes zero, since a
// budget of zero is no limit.
func FromDollars(dollars float64) USD {
	if dollars <= 0 {
		return 0
	}
	return max(1, USD(math.Round(dollars*float64(Dollar))))
}

// Dollars is the inverse of FromDollars.
func (a USD) Dollars() float64 { return float64(a) / float64(Dollar) }

// String is for people: cents, or every digit of an amount that is under a cent.
func (a USD) String() string {
	if a > 0 && a < Dollar/100 {
		return strings.TrimRight(fmt.Sprintf("$%.6f", a.Dollars()), "0")
	}
	return fmt.Sprintf("$%.2f", a.Dollars())
}

// A comma is taken only between thousands: 20,5 could be meant in two ways.
// 00 is refused, since it is what a shell leaves of $100.
var written = regexp.MustCompile(`^\$? ?((?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?|\.\d+)((?:[eE]-\d{1,2})?)$`)

// ParseDollars reads an amount as people write it, such as 20, 20.5 or $1,000.
// It also takes 5e-05, which is how programs print a small one.
func ParseDollars(s string) (float64, error) {
	if parts := written.FindStringSubmatch(strings.TrimSpace(s)); parts != nil {
		if dollars, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], ",", "")+parts[2], 64); err == nil && dollars <= 1e9 {
			return dollars, nil
		}
	}
	return 0, errors.New("must be dollars, such as 20 or 20.50")
}

// MarshalJSON implements json.Marshaler.
func (a USD) MarshalJSON() ([]byte, error) { return json.Marshal(a.Dollars()) }

// UnmarshalJSON implements json.Unmarshaler.
func (a *USD) UnmarshalJSON(data []byte) error {
	var dollars float64
	err := json.Unmarshal(data, &dollars)
	*a = FromDollars(dollars)
	return err
}

// Schema implements huma.SchemaProvider.
func (USD) Schema(huma.Registry) *huma.Schema { return &huma.Schema{Type: huma.TypeNumber} }
