package doctor

import (
	"context"
	"fmt"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
	"github.com/switchboard/switchboard/internal/platform/upload"
	"github.com/switchboard/switchboard/internal/work/room"
)

const (
	// leastTemp is a few of the largest deliveries on their way in.
	leastTemp = 4 * upload.Max
	lowFree   = disk.GiB
)

func (s section) free(dir string, v disk.Volume, tooLittle bool, advice string) []Finding {
	switch detail := fmt.Sprintf("%s has %s free", dir, v.Free); {
	case tooLittle:
		return s.fault(detail, advice)
	case v.Free < lowFree:
		return s.warning(detail, advice)
	default:
		return s.ok("%s", detail)
	}
}

// room judges SQLite's disk as the server does. It leaves a database that can't be read to openDatabase.
func (e *exam) room(ctx context.Context, s section) []Finding {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	v, err := room.VolumeOf(instance.DatabasePath(e.Config.DataDir))
	if err != nil {
		return nil
	}
	var space db.Space
	r, err := instance.Read(ctx, e.Config)
	if err == nil {
		space, err = db.SpaceOf(ctx, r)
		r.Close()
	}
	low, advice := room.IsLow(v, space), fmt.Sprintf("Deliveries will be refused at %s. Free some room, or shorten SWITCHBOARD_RETENTION.", room.Reserve(v))
	if low {
		advice = "Deliveries are refused, and /healthz fails. " + room.DiskAdvice
	}
	found := s.free(e.Config.DataDir, v, low, advice)
	if err == nil && !space.Shrinks && disk.Bytes(space.Unused) >= disk.MiB {
		found = append(found, s.warning(fmt.Sprintf("the database's file is from an earlier release, and %s of it is unused", disk.Bytes(space.Unused)), room.ConvertAdvice)...)
	}
	return found
}
