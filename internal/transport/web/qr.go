package web

import (
	"fmt"
	"strings"

	"github.com/skip2/go-qrcode"

	"github.com/switchboard/switchboard/internal/platform/egress"
)

// qrCode is an SVG path of the dark squares, on a grid of Size by Size.
type qrCode struct {
	Size int
	Path string
}

// QR draws text as a QR code, with its quiet border.
func (*visit) QR(text string) (qrCode, error) {
	code, err := qrcode.New(text, qrcode.Medium)
	if err != nil {
		return qrCode{}, err
	}
	grid := code.Bitmap()
	var path strings.Builder
	for y, row := range grid {
		for x, dark := range row {
			if dark {
				fmt.Fprintf(&path, "M%d %dh1v1h-1z", x, y)
			}
		}
	}
	return qrCode{len(grid), path.String()}, nil
}

// OnlyLocal reports whether the base URL is one that no other device can open.
func (v *visit) OnlyLocal() bool { return egress.IsLocalHost(v.board.base.Hostname()) }
