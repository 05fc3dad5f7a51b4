package room

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
)

// ConvertAdvice is for a file that a start has left as it was.
const ConvertAdvice = "It fills its unused space again, but gives none back. Stop the server, and run 'switchboard admin compact'."

const (
	// mostAtStart keeps a start well inside the 90 s that systemd allows it.
	mostAtStart = disk.GiB
	// mostInMemory is the largest copy to put, unasked, in a temporary folder that is in memory.
	mostInMemory = 64 * disk.MiB
)

func inUse(s db.Space) disk.Bytes { return disk.Bytes(s.Size - s.Unused) }

// convertAtStart never stops a start, since an older file works as it always has.
func convertAtStart(ctx context.Context, file *db.File, log *slog.Logger) {
	space, err := file.Space(ctx)
	if err != nil || space.Shrinks {
		return
	}
	switch temp, _ := disk.Of(tempDir()); {
	case inUse(space) > mostAtStart:
		err = fmt.Errorf("to rewrite its %s would hold up the start", inUse(space))
	case inUse(space) > mostInMemory && temp.InMemory:
		err = fmt.Errorf("a copy of its %s would go to %s (TMPDIR), which is in memory", inUse(space), tempDir())
	default:
		err = Convert(ctx, file, func(note string) { log.Info(note) })
	}
	if err != nil {
		log.Warn("the database's file does not shrink yet. "+ConvertAdvice, "cause", err)
	}
}

func tempDir() string { return cmp.Or(os.Getenv("SQLITE_TMPDIR"), os.TempDir()) }

// Convert rewrites a file so that it shrinks, if there is room to. It calls note as it begins, and every five seconds.
func Convert(ctx context.Context, file *db.File, note func(string)) error {
	if err := file.Fold(ctx); err != nil { // a migration leaves a long log
		return err
	}
	space, err := file.Space(ctx)
	if err != nil {
		return err
	}
	// The two folders may be on one disk.
	copySize := inUse(space) + inUse(space)/10
	for _, need := range []struct {
		dir   string
		bytes disk.Bytes
	}{{folderOf(file.Path()), 2 * copySize}, {tempDir(), copySize}} {
		if v, _ := disk.Of(need.dir); v.Total > 0 && v.Free < need.bytes {
			return fmt.Errorf("to rewrite the file takes %s in %s, which has %s free; prune first, or make room", need.bytes, need.dir, v.Free)
		}
	}
	note(fmt.Sprintf("rewriting the database's %s, so that its file can shrink; it is safe to interrupt", inUse(space)))
	done, ticks := make(chan error), time.NewTicker(5*time.Second)
	defer ticks.Stop()
	go func() { done <- file.Convert(ctx) }()
	for began := time.Now(); ; {
		select {
		case err := <-done:
			return err
		case <-ticks.C:
			note(fmt.Sprintf("still rewriting the database, after %.0f s", time.Since(began).Seconds()))
		}
	}
}
