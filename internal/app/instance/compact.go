package instance

import (
	"context"
	"errors"

	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/work/room"
)

// Compacted is the size of the database's file before and after Compact.
type Compacted struct {
	Before disk.Bytes `json:"bytes_before"`
	After  disk.Bytes `json:"bytes_after"`
}

// Compact does for a file of any size what a start does for a small one from format 1.
func (o Operator) Compact(ctx context.Context) (c Compacted, err error) {
	if o.Config.DatabaseURL != "" {
		return c, errors.New("this is for SQLite; PostgreSQL fills pruned space again by itself, and its VACUUM FULL gives that back to the disk")
	}
	if err := MustExist(ctx, o.Config); err != nil {
		return c, err
	}
	vacate, err := Occupy(o.Config)
	if err != nil {
		return c, err
	}
	defer vacate()
	d, err := Open(ctx, o.Config, o.Clock)
	if err != nil {
		return c, err
	}
	defer d.Close()
	file, err := d.File(ctx)
	if err != nil {
		return c, err
	}
	before, err := file.Space(ctx)
	if err != nil {
		return c, err
	}
	if err := room.Convert(ctx, file, o.Note); err != nil {
		return c, err
	}
	after, err := file.Space(ctx)
	return Compacted{disk.Bytes(before.Size), disk.Bytes(after.Size)}, err
}
