package main

import (
	"bytes"
	"errors"
	"fmt"
	"html"
	"math"
	"slices"
)

// The chart has no background, so its colours must show on light and on dark pages.
const (
	chartInk     = "#737d8a"
	chartWidth   = 760
	plotLeft     = 320
	plotRight    = 690
	plotTop      = 44
	chartRowStep = 17
	chartGap     = 12
)

var databaseInk = map[string]string{"SQLite": "#2f81f7", "PostgreSQL": "#d9730d"}

// lead turns a ratio to the peer into how many times better it is.
func (v verdict) lead(ratio float64) float64 {
	if v.figure.higherIsBetter {
		return ratio
	}
	return 1 / ratio
}

func (v verdict) label() string { return v.path + ": " + v.figure.name }

// chart draws the verdicts against the peer as SVG: a dot for the median, a line
// for the range of the rounds and a bar for the target, on a logarithmic axis.
func chart(verdicts []verdict) ([]byte, error) {
	var labels []string
	rows := map[string][]verdict{}
	low, high := 1.0, 2.0
	for _, v := range verdicts {
		if !v.base.contender.isPeer() {
			continue
		}
		if rows[v.label()] == nil {
			labels = append(labels, v.label())
		}
		rows[v.label()] = append(rows[v.label()], v)
		for _, ratio := range append(v.ratios(), v.target) {
			low, high = min(low, v.lead(ratio)), max(high, v.lead(ratio))
		}
	}
	if labels == nil {
		return nil, errors.New("there is nothing to chart: no figure was compared with the peer")
	}
	low, high = math.Floor(math.Log2(low)), math.Ceil(math.Log2(high))
	x := func(lead float64) float64 { return plotLeft + (plotRight-plotLeft)*(math.Log2(lead)-low)/(high-low) }

	var body bytes.Buffer
	text := func(x, y float64, anchor, ink, content string) {
		fmt.Fprintf(&body, `<text x="%.0f" y="%.0f" text-anchor="%s" fill="%s">%s</text>`+"\n", x, y+4, anchor, ink, html.EscapeString(content))
	}
	line := func(x1, y1, x2, y2 float64, ink string, width, opacity float64) {
		fmt.Fprintf(&body, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" stroke-width="%g" opacity="%g"/>`+"\n", x1, y1, x2, y2, ink, width, opacity)
	}
	dot := func(x, y float64, ink string) {
		fmt.Fprintf(&body, `<circle cx="%.1f" cy="%.1f" r="4.5" fill="%s"/>`+"\n", x, y, ink)
	}

	for i, database := range []string{"SQLite", "PostgreSQL"} {
		dot(plotLeft+5+float64(i)*80, 16, databaseInk[database])
		text(plotLeft+15+float64(i)*80, 16, "start", chartInk, database)
	}
	line(plotLeft+195, 8, plotLeft+195, 24, chartInk, 3, 1)
	text(plotLeft+204, 16, "start", chartInk, "Target")

	y := float64(plotTop)
	for _, label := range labels {
		top, group := y, rows[label]
		for _, v := range group {
			ratios, ink, middle := v.ratios(), databaseInk[v.contender.database()], y+chartRowStep/2
			line(x(v.lead(slices.Min(ratios))), middle, x(v.lead(slices.Max(ratios))), middle, ink, 3, 0.6)
			dot(x(v.lead(median(ratios))), middle, ink)
			text(chartWidth-12, middle, "end", ink, fmt.Sprintf("%.1f×", v.lead(median(ratios))))
			y += chartRowStep
		}
		target := x(group[0].lead(group[0].target))
		line(target, top, target, y, chartInk, 3, 1)
		text(plotLeft-16, (top+y)/2, "end", chartInk, label)
		y += chartGap
	}
	for power := low; power <= high; power++ {
		lead, opacity := math.Exp2(power), 0.25
		if lead == 1 {
			opacity = 1
		}
		line(x(lead), plotTop-chartGap, x(lead), y, chartInk, 1, opacity)
		text(x(lead), y+12, "middle", chartInk, fmt.Sprintf("%g×", lead))
	}
	text((plotLeft+plotRight)/2, y+34, "middle", chartInk, "Times better than net/http and River: median and range of the rounds")

	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" viewBox="0 0 %[1]d %.0[2]f" role="img" font-family="system-ui, sans-serif" font-size="13">`+
		"\n<title>Switchboard against net/http and River</title>\n%s</svg>\n", chartWidth, y+50, &body), nil
}
