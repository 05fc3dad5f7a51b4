package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/switchboard/switchboard/internal/app/instance"
	"github.com/switchboard/switchboard/internal/platform/db"
	"github.com/switchboard/switchboard/internal/platform/disk"
)

const packagedSettings = "/etc/switchboard/switchboard.env"

func (e *exam) tempFolder() []Finding {
	s, dir := section{name: "temporary folder"}, os.TempDir()
	const advice = "Deliveries over 128 KiB need room there. Set TMPDIR to a folder on a disk that the server's user can write to."
	file, err := os.CreateTemp(dir, "switchboard-doctor-")
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return s.fault(err.Error(), advice)
	}
	v, err := disk.Of(dir)
	if err != nil {
		return s.skipped(err.Error())
	}
	return s.free(dir, v, v.Free < leastTemp, advice)
}

// dataFolder leaves a missing folder for openDatabase to report.
func (e *exam) dataFolder(ctx context.Context) []Finding {
	s, dir := section{name: "data folder"}, e.Config.DataDir
	if e.Config.DatabaseURL != "" {
		return nil
	}
	v, err := disk.Of(dir)
	if err != nil {
		return nil
	}
	found := e.room(ctx, s)
	if v.InMemory {
		found = append(found, s.warning("it is in memory, so a reboot loses everything", "Move it to a disk, and set SWITCHBOARD_DATA_DIR.")...)
	}
	if v.IsRemote {
		found = append(found, s.fault("it is on a network file system, where SQLite's locks are not safe", "Move it to a local disk, or use PostgreSQL.")...)
	}
	for _, name := range instance.PrivateFiles {
		found = append(found, s.access(filepath.Join(dir, name))...)
	}
	return found
}

func (e *exam) openDatabase(ctx context.Context) (found []Finding) {
	s := section{name: "database"}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	r, err := instance.Read(ctx, e.Config)
	if unusable, ok := errors.AsType[*instance.Unusable](err); ok {
		return s.fault(unusable.Cause, unusable.Advice)
	}
	if err != nil {
		return s.fault(err.Error(), e.openAdvice(err))
	}
	format, err := r.Format(ctx)
	switch {
	case errors.Is(err, db.ErrNewer):
		found = s.fault(fmt.Sprintf("its format (%d) is newer than this release reads (%d)", format, db.LatestFormat()), "Upgrade switchboard.")
	case err != nil:
		found = s.fault(err.Error(), e.openAdvice(err))
	case format == 0:
		found = s.fault("it holds no Switchboard data", "The server's first start creates that. If it has run, these are not its settings, or the database was emptied: restore a backup.")
	case format < db.LatestFormat():
		found = s.warning(fmt.Sprintf("its format (%d) is older than this release's (%d)", format, db.LatestFormat()),
			"Make a backup, and restart the server, which migrates it. Then run the doctor again.")
	default:
		e.db = r
		return e.durability(ctx, s, format)
	}
	r.Close()
	return found
}

func (e *exam) openAdvice(err error) string {
	missing, denied := errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission)
	_, unpackaged := os.Stat(packagedSettings)
	switch {
	case e.Config.DatabaseURL != "":
		return "Check that PostgreSQL runs, and the host, user, password and database in SWITCHBOARD_DATABASE_URL."
	case (missing || denied) && !errors.Is(unpackaged, fs.ErrNotExist):
		return "For the packaged service, run: sudo switchboardctl doctor"
	case missing:
		return "The server's first start creates it. If it has run, give the doctor its --data-dir or SWITCHBOARD_DATABASE_URL."
	case denied:
		return "Run the doctor as the server's user, who must own the data folder and its files."
	}
	return "If the file is damaged, restore a backup. " + instance.WayBackFromDamage(e.Config)
}

func (e *exam) durability(ctx context.Context, s section, format int) (found []Finding) {
	if e.Config.DatabaseURL == "" {
		// Each connection of the server's asks for that, and no setting undoes it.
		return s.ok("SQLite, format %d; each commit is synced", format)
	}
	settings, err := e.db.PostgresSettings(ctx)
	if err != nil {
		return s.fault(err.Error(), databaseAdvice)
	}
	found = s.ok("PostgreSQL %s, format %d; its free disk cannot be seen from here", settings["server_version"], format)
	for _, name := range []string{"fsync", "synchronous_commit", "full_page_writes"} {
		if settings[name] == "off" {
			found = append(found, s.fault(name+" is off, so a crash can lose deliveries that were acknowledged",
				"Turn it on in postgresql.conf, or wherever ALTER DATABASE or ALTER ROLE turned it off.")...)
		}
	}
	if settings["transaction_read_only"] == "on" {
		found = append(found, s.fault("it takes no writes", "Point SWITCHBOARD_DATABASE_URL at the primary, and turn default_transaction_read_only off.")...)
	}
	return found
}

func (e *exam) unlock(ctx context.Context) []Finding {
	s := section{name: "key"}
	if e.db == nil {
		return s.skipped("it needs the database")
	}
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	box, from, err := instance.ReadKey(ctx, e.db, e.Config)
	switch {
	case errors.Is(err, db.ErrNoRows):
		return s.skipped("the server has never started on this database")
	case err != nil:
		return s.fault(err.Error(), "The server does not start without its key.")
	}
	e.box = box
	found := s.ok("%s opens the stored secrets", from)
	all, err := instance.LostSecrets(ctx, e.db)
	if err != nil {
		return append(found, s.fault(err.Error(), databaseAdvice)...)
	}
	for _, lost := range all {
		of := section{"lost secret", fmt.Sprintf("of the %s %s of %s", lost.Kind, lost.Name, lost.Owner)}
		found = append(found, of.fault(lost.Effect, "Its owner runs: "+strings.Join(lost.Commands, "; "))...)
	}
	return found
}
