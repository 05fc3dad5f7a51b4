package testbed

import "github.com/switchboard/switchboard/internal/platform/db"

// Break makes every statement on a table fail, until mend is called.
func (b *Bed) Break(table string) (mend func()) {
	b.T.Helper()
	return b.StandIn(table, `SELECT 1 AS no_such_column`)
}

// StandIn puts a view in the place of a table, which it can read as real_TABLE.
// The name is never missing, since a server would take that for a lost database.
func (b *Bed) StandIn(table, query string) (mend func()) {
	b.T.Helper()
	atOnce := func(first, second string) {
		err := b.DB.Tx(b.T.Context(), func(tx *db.Tx) error {
			tx.Exec(first)
			tx.Exec(second)
			return nil
		})
		if err != nil {
			b.T.Fatal(err)
		}
	}
	atOnce(`ALTER TABLE `+table+` RENAME TO real_`+table, `CREATE VIEW `+table+` AS `+query)
	return func() { atOnce(`DROP VIEW `+table, `ALTER TABLE real_`+table+` RENAME TO `+table) }
}
