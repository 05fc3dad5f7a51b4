package instance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/switchboard/switchboard/internal/inbound/event"
	"github.com/switchboard/switchboard/internal/platform/backup"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/secret"
	"github.com/switchboard/switchboard/internal/platform/version"
)

// Contents says what a backup, a restore or a copy moved.
type Contents struct {
	// AsOf is the moment that it shows.
	AsOf   time.Time `json:"as_of"`
	Format int       `json:"format"`
	Rows   int       `json:"rows"`
	// Tables is the number of rows in each.
	Tables map[string]int `json:"tables"`
	// KeyFrom is the file or the variable that holds its encryption key, if that is known.
	KeyFrom string `json:"key_from,omitempty"`
}

func contentsOf(h backup.Header, key Key) Contents {
	c := Contents{AsOf: h.MadeAt, Format: h.Format, Rows: h.Total(), Tables: map[string]int{}}
	for _, t := range h.Tables {
		c.Tables[t.Name] = t.Rows
	}
	if key.fits(h.KeyCheck) {
		c.KeyFrom = key.From
	}
	return c
}

// counting returns the snapshot with its rows reported to Progress.
func (o Operator) counting(s db.Snapshot) db.Snapshot {
	rows, total := s.Rows, s.Total()
	s.Rows = func(yield func([]any, error) bool) {
		done := 0
		for row, err := range rows {
			if !yield(row, err) {
				return
			}
			done++
			o.Progress(done, total)
		}
	}
	return s
}

// snapshot calls fn with the database as it is at one moment.
func (o Operator) snapshot(ctx context.Context, w *db.Whole, fn func(db.Querier, backup.Header) error) error {
	now := db.Now(o.Clock)
	return w.Read(ctx, func(q db.Querier, s db.Snapshot) error {
		check, err := secret.StoredCheck(ctx, q)
		if err != nil {
			return err
		}
		return fn(q, backup.Header{MadeAt: now, Release: version.String(), KeyCheck: check, Snapshot: s})
	})
}

// BackedUp is the result of a backup.
type BackedUp struct {
	File string `json:"file,omitempty"`
	Contents
	// Damaged is the events whose payload fails its checksum. The backup holds them as they are.
	Damaged []string `json:"damaged_events,omitempty"`
	// Spared is the earlier backup that was not replaced, since it may hold those whole.
	Spared string `json:"spared,omitempty"`
}

// checksumsSince is the first format whose payloads have checksums.
const checksumsSince = 2

// Backup writes the database as it is at one moment, while a server may go on
// writing. It needs no encryption key and holds none.
func (o Operator) Backup(ctx context.Context, to io.Writer) (done BackedUp, err error) {
	w, err := openWhole(ctx, o.Config)
	if err != nil {
		return done, err
	}
	defer w.Close()
	err = o.snapshot(ctx, w, func(q db.Querier, h backup.Header) (err error) {
		if h.Format >= checksumsSince {
			if done.Damaged, err = event.FindDamaged(ctx, q); err != nil {
				return err
			}
		}
		key, _ := findKey(o.Config, h.KeyCheck) // only to say where it is
		done.Contents, h.Snapshot = contentsOf(h, key), o.counting(h.Snapshot)
		return backup.Write(to, h)
	})
	return done, err
}

// BackupFile is Backup to a private file that appears only once it is whole. In
// a folder it gets a dated name. replace lets it take the place of this installation's earlier backup.
func (o Operator) BackupFile(ctx context.Context, path string, replace bool) (done BackedUp, err error) {
	replacing := false
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && !os.IsPathSeparator(path[len(path)-1]):
	case err != nil:
		return done, err
	case info.IsDir():
		path = filepath.Join(path, dated(path, "switchboard-", o.Clock.Now(), ".backup"))
	case !info.Mode().IsRegular():
		return done, fmt.Errorf("%s is not a file; to write to a pipe, give - and redirect the output", path)
	case info.Size() > 0:
		if err := o.mayReplaceBackup(ctx, path, replace); err != nil {
			return done, err
		}
		replacing = true
	}
	err = placeFile(path, func(file *os.File) (_ string, err error) {
		done, err = o.Backup(ctx, file)
		done.File = path
		if replacing && len(done.Damaged) > 0 {
			dir, name := filepath.Split(path)
			ext := filepath.Ext(name)
			done.Spared, done.File = path, dir+dated(dir, strings.TrimSuffix(name, ext)+"-", o.Clock.Now(), ext)
		}
		return done.File, err
	})
	return done, err
}
