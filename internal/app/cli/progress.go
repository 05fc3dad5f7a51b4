package cli

import (
	"fmt"
	"io"
	"strings"
)

const barWidth = 30

// progressBar redraws one line of a terminal. With no terminal it draws nothing.
type progressBar struct {
	terminal io.Writer
	drawn    bool
	percent  int
}

func newProgressBar(r *run) *progressBar {
	if out := r.cmd.ErrOrStderr(); isTerminal(out) && !r.json {
		return &progressBar{terminal: out}
	}
	return &progressBar{terminal: io.Discard}
}

func (b *progressBar) show(done, total int) {
	percent := 100 * done / max(total, done)
	if b.drawn && percent == b.percent {
		return
	}
	b.drawn, b.percent = true, percent
	fmt.Fprintf(b.terminal, "\r[%-*s] %3d%%  %d of %d rows", barWidth, strings.Repeat("#", barWidth*percent/100), percent, done, total)
}

// end moves past the bar, so that what follows has a line of its own.
func (b *progressBar) end() {
	if b.drawn {
		fmt.Fprintln(b.terminal)
	}
	b.drawn = false
}
