package ledger

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
)

// AllowanceUnit is what a team's allowance is counted in.
type AllowanceUnit string

// The units.
const (
	Dollars AllowanceUnit = "usd"
	Minutes AllowanceUnit = "accelerator-minutes"
)

// Amount is millionths of a Unit, so that entries add up exactly. In JSON it is a number of whole units.
type Amount int64

const (
	perUnit = 1e6
	// maxUnits leaves room for the sum of thousands of the largest amounts.
	maxUnits = 1e9
)

// AmountOf rounds a number of units, and makes one that is too large the largest.
func AmountOf(units float64) Amount {
	return Amount(math.Round(max(min(units, maxUnits), -maxUnits) * perUnit))
}

// Units returns the amount in whole units.
func (a Amount) Units() float64 { return float64(a) / perUnit }

// MarshalJSON implements json.Marshaler.
func (a Amount) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, a.Units(), 'f', -1, 64), nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *Amount) UnmarshalJSON(text []byte) error {
	units, err := strconv.ParseFloat(string(text), 64)
	if err != nil || !(math.Abs(units) <= maxUnits) {
		return errors.New("an amount must be a number, of a billion at the most")
	}
	*a = AmountOf(units)
	return nil
}

// Format returns "$1.50" or "90 accelerator-minutes".
func (u AllowanceUnit) Format(a Amount) string {
	switch {
	case a < 0:
		return "-" + u.Format(-a)
	case u == Minutes:
		return prose.Count(a.Units(), "accelerator-minute")
	}
	// $0.25 reads better than $0.2500.
	if text := prose.Dollars(a.Units()); a == 0 || a >= perUnit || !strings.HasSuffix(text, "00") {
		return text
	}
	return "$" + strconv.FormatFloat(a.Units(), 'f', 2, 64)
}

// Figure is Format for a column or a tile: "$1.50" or "90 min".
func (u AllowanceUnit) Figure(a Amount) string {
	if u == Minutes {
		return prose.Number(math.Round(a.Units()*100)/100) + " min"
	}
	return u.Format(a)
}

// Name returns the unit in words.
func (u AllowanceUnit) Name() string {
	if u == Dollars {
		return "dollars"
	}
	return string(u)
}
