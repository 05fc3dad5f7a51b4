package instance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/switchboard/switchboard/internal/platform/backup"
	"github.com/switchboard/switchboard/internal/platform/db"
)

// mayReplaceBackup passes only a backup of this installation, or of nobody. No
// owner is ever deleted, so the earliest stays through every rotation, restore and copy.
func (o Operator) mayReplaceBackup(ctx context.Context, path string, replace bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	h, err := backup.Open(file)
	switch {
	case errors.Is(err, backup.ErrNotBackup):
		return fmt.Errorf("%s exists and is not a backup; choose another name", path)
	case !replace:
		return fmt.Errorf("%s exists; choose another name, give a folder for a dated one, or add --replace", path)
	}
	var founder string
	if err == nil {
		founder, err = earliestOwner(h.Snapshot)
	}
	if err != nil {
		return fmt.Errorf("%s may be another installation's, so it stays; choose another name, or delete it: %w", path, err)
	}
	if founder == "" {
		return nil
	}
	w, err := openWhole(ctx, o.Config)
	if err != nil {
		return err
	}
	defer w.Close()
	_, err = db.Value[string](ctx, w, `SELECT id FROM owners WHERE id = $1`, founder)
	return db.Or(err, fmt.Errorf("%s is a backup of another installation, so it stays; if this database has lost its data, restore that backup, and otherwise choose another name", path))
}

// earliestOwner reads a snapshot only as far as its owners, and returns "" if it has none.
func earliestOwner(s db.Snapshot) (earliest string, _ error) {
	i := slices.IndexFunc(s.Tables, func(t db.Table) bool { return t.Name == "owners" })
	if i < 0 || s.Tables[i].Rows == 0 {
		return "", nil
	}
	owners, before := s.Tables[i], db.Snapshot{Tables: s.Tables[:i]}.Total()
	idColumn, timeColumn := slices.Index(owners.Columns, "id"), slices.Index(owners.Columns, "created_at")
	if idColumn < 0 || timeColumn < 0 {
		return "", errors.New("its owners lack a column")
	}
	since, read := int64(math.MaxInt64), 0
	for row, err := range s.Rows {
		if err != nil || read == before+owners.Rows {
			return earliest, err
		}
		read++
		if read <= before {
			continue
		}
		if at, _ := row[timeColumn].(int64); at < since {
			earliest, since = fmt.Sprint(row[idColumn]), at
		}
	}
	return earliest, nil
}
