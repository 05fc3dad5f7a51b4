package room

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
)

// DiskProblem is what senders and /healthz are told, and DiskAdvice what the operator is.
const (
	DiskProblem = "the server's disk is nearly full, so no new work is taken until there is room"
	DiskAdvice  = "Free some room on that disk, run 'switchboard prune --older-than 7d', or shorten SWITCHBOARD_RETENTION. Claims and outcomes go on meanwhile."
)

const (
	// leastRoom makes the server unhealthy before, and not after, the smallest delivery is refused.
	leastRoom = disk.MiB
	// roomy is the room below which SQLite's log is kept short.
	roomy = 192 * disk.MiB
	// pagesTouched is what a delivery writes to the log besides its content.
	pagesTouched = 32 * disk.KiB
)

// Reserve is the part of a disk that new work may not take.
func Reserve(v disk.Volume) disk.Bytes { return min(v.Total/8, 256*disk.MiB) }

// left is what new work may take. Unused pages can be filled again, but the log can't go in them.
func left(v disk.Volume, s db.Space) disk.Bytes {
	return v.Free - disk.Bytes(s.Log) - Reserve(v) + min(disk.Bytes(s.Unused), Reserve(v)/2)
}

// IsLow reports whether a server refuses all new work on such a disk. One that gives no size never is.
func IsLow(v disk.Volume, s db.Space) bool { return v.Total > 0 && left(v, s) < leastRoom }

// VolumeOf returns the volume of a database file, which may be a link to another disk.
func VolumeOf(path string) (disk.Volume, error) { return disk.Of(folderOf(path)) }

func folderOf(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return filepath.Dir(path)
}

// reserve guards the end of SQLite's disk. Its zero value, for PostgreSQL, admits everything.
type reserve struct {
	file *db.File
	log  *slog.Logger
	low  atomic.Bool

	mu     sync.Mutex
	volume disk.Volume
	space  db.Space
	// writing is set aside for commits that are under way, which the disk does not show
	// yet. allowance is what may be set aside before the next look at the disk.
	writing, allowance disk.Bytes
}

func (g *reserve) open(ctx context.Context, file *db.File, log *slog.Logger) error {
	g.file, g.log = file, log
	convertAtStart(ctx, file, log)
	return g.watch(ctx)
}

// DiskIsLow reports whether all new work is refused for lack of disk.
func (r *Room) DiskIsLow() bool { return r.disk.low.Load() }

// take sets aside room for content that is written twice: to the log, and from there to the file.
func (g *reserve) take(content disk.Bytes) (done func(), err error) {
	if g.file == nil {
		return func() {}, nil
	}
	cost := 2*content + pagesTouched
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.allowance < cost {
		if room := g.look(); g.volume.Total > 0 && room < cost {
			return nil, errDiskFull
		}
	}
	g.allowance -= cost
	g.writing += cost
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.writing -= cost
	}, nil
}

// look returns what new work may take now. It needs mu. A disk that can't be seen refuses nothing.
func (g *reserve) look() disk.Bytes {
	g.volume, _ = VolumeOf(g.file.Path())
	g.space.Log = g.file.LogSize()
	room := left(g.volume, g.space) - g.writing
	if g.volume.Total == 0 {
		room = roomy
	}
	g.allowance = min(room/2, roomy)
	g.file.SetTight(room < roomy)
	switch low := IsLow(g.volume, g.space); {
	case low == g.low.Swap(low):
	case low:
		g.log.Error("the disk is nearly full, so deliveries are refused. "+DiskAdvice, "free", g.volume.Free.String(), "reserve", Reserve(g.volume).String())
	default:
		g.log.Info("the disk has room for deliveries again", "free", g.volume.Free.String())
	}
	return room
}

// WatchDisk finds room that others have taken or freed. Run it every second.
func (r *Room) WatchDisk(ctx context.Context) error {
	if r.disk.file == nil {
		return nil
	}
	return r.disk.watch(ctx)
}

func (g *reserve) watch(ctx context.Context) error {
	space, err := g.file.Space(ctx)
	if err != nil {
		return err
	}
	if v, _ := VolumeOf(g.file.Path()); v.Total > 0 && space.Log > 0 && left(v, space) < roomy {
		_ = g.file.Fold(ctx) // the log is room that can be had back, and a failure leaves it counted
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.space = space
	g.look()
	return nil
}

// Shrink gives what has been pruned back to SQLite's disk. It leaves a tenth of
// the file, or 1 GiB, for new work to fill again, unless the disk has little room.
func (r *Room) Shrink(ctx context.Context) error {
	const least = 256 << 10
	if r.disk.file == nil {
		return nil
	}
	return r.disk.file.Shrink(ctx, func(s db.Space) int64 {
		if v, _ := VolumeOf(r.disk.file.Path()); v.Total > 0 && left(v, s) < roomy {
			return least
		}
		return min(max(s.Size/10, least), 1<<30)
	})
}
