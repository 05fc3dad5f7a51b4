package db

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
)

// busyTimeout is how long to wait for another process, such as an admin command.
const busyTimeout = 10 * time.Second

// sqliteConn is a connection that prepares each statement once.
type sqliteConn struct {
	*sqlite3.Conn
	stmts map[string]*prepared
}

// prepared is a statement, which keeps its parameters from one run to the next.
type prepared struct {
	*sqlite3.Stmt
	// texts has a copy of each parameter that is a short text. The caller's bytes may be lent.
	texts []boundText
}

type boundText struct {
	known bool
	text  []byte
}

// set passes over a text that is there already, as most of a row's are. SQLite would allocate room for each.
func (p *prepared) set(i int, arg any) error {
	const short = 128
	if i >= len(p.texts) {
		return bind(p.Stmt, i+1, arg) // which says that there is no such parameter
	}
	text, isText := arg.(string)
	bound := &p.texts[i]
	if isText && bound.known && string(bound.text) == text {
		return nil
	}
	err := bind(p.Stmt, i+1, arg)
	if bound.known = err == nil && isText && len(text) <= short; bound.known {
		bound.text = append(bound.text[:0], text...)
	}
	return err
}

// openSQLiteConn takes more parameters for the URI in options, each after an ampersand.
func openSQLiteConn(path, options, pragmas string) (*sqliteConn, error) {
	// modeof gives the log the permissions of the database.
	escaped := (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()
	conn, err := sqlite3.Open("file:" + escaped + "?modeof=" + strings.ReplaceAll(url.QueryEscape(path), "+", "%20") + options)
	if err != nil {
		return nil, err
	}
	// Without a stable planner, SQLite prepares a statement again whenever a
	// parameter could change its plan.
	_, err = conn.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true)
	if err = errors.Join(err, conn.BusyTimeout(busyTimeout), conn.Exec(pragmas)); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return &sqliteConn{conn, map[string]*prepared{}}, nil
}

// execWhenFree is for statements that are safe to repeat. SQLite does not wait by itself if two
// processes give a new file its log at once, since each has read it and would wait for the other.
func (c *sqliteConn) execWhenFree(sql string) error {
	for began := time.Now(); ; time.Sleep(rand.N(10 * time.Millisecond)) {
		if err := c.Exec(sql); !errors.Is(err, sqlite3.BUSY) || time.Since(began) > busyTimeout {
			return err
		}
	}
}

func (c *sqliteConn) close() {
	for _, stmt := range c.stmts {
		_ = stmt.Close()
	}
	_ = c.Close()
}

var (
	rowLock   = regexp.MustCompile(`\bFOR (NO KEY UPDATE|UPDATE|KEY SHARE|SHARE)( OF \w+)?( SKIP LOCKED)?`)
	anyOf     = regexp.MustCompile(`= ANY\((\$\d+)\)`)
	elements  = regexp.MustCompile(`\bjson_array_elements_text\((\w+)::json\)`)
	parameter = regexp.MustCompile(`\$(\d+)`)
)

// forSQLite translates a query. Row locks go, since there is one writer. An
// insert need not be able to undo itself, since its job's savepoint does that.
func forSQLite(sql string) string {
	sql = strings.Replace(sql, "INSERT INTO", "INSERT OR FAIL INTO", 1)
	sql = rowLock.ReplaceAllString(sql, "")
	sql = anyOf.ReplaceAllString(sql, "IN (SELECT value FROM json_each($1))")
	sql = elements.ReplaceAllString(sql, "value FROM json_each($1)")
	return parameter.ReplaceAllString(sql, "?$1")
}

func (c *sqliteConn) run(sql string, args []any, next func() []any) error {
	err := c.step(sql, args, next)
	if err == nil {
		return nil
	}
	for _, code := range []sqlite3.ErrorCode{sqlite3.BUSY, sqlite3.FULL, sqlite3.IOERR, sqlite3.NOMEM} {
		if errors.Is(err, code) {
			return unavailable(err)
		}
	}
	if cause := context.Cause(c.GetInterrupt()); cause != nil {
		return unavailable(cause)
	}
	return err
}

func (c *sqliteConn) step(sql string, args []any, next func() []any) error {
	stmt := c.stmts[sql]
	if stmt == nil {
		made, _, err := c.PrepareFlags(forSQLite(sql), sqlite3.PREPARE_PERSISTENT)
		if err != nil {
			return err
		}
		stmt = &prepared{made, make([]boundText, made.BindCount())}
		c.stmts[sql] = stmt
	}
	defer func() { _ = stmt.Reset() }() // repeats the error of Step
	for i, arg := range args {
		if err := stmt.set(i, arg); err != nil {
			return err
		}
	}
	for stmt.Step() {
		for i, dest := range next() {
			if err := scan(stmt.Stmt, i, dest); err != nil {
				return err
			}
		}
	}
	return stmt.Err()
}

func bind(stmt *sqlite3.Stmt, i int, arg any) error {
	switch v := arg.(type) {
	case string:
		return stmt.BindText(i, v)
	case nil:
		return stmt.BindNull(i)
	case int64:
		return stmt.BindInt64(i, v)
	case int:
		return stmt.BindInt(i, v)
	case int32:
		return stmt.BindInt(i, int(v))
	case bool:
		return stmt.BindBool(i, v)
	case []byte:
		if v == nil {
			return stmt.BindNull(i)
		}
		return stmt.BindBlob(i, v)
	case time.Time:
		if v.IsZero() {
			return stmt.BindNull(i)
		}
		return stmt.BindInt64(i, v.UnixMicro())
	case []string:
		return bind(stmt, i, JSON(&v))
	case Column:
		data, err := json.Marshal(v.v)
		return errors.Join(err, stmt.BindRawText(i, data))
	}
	if v := reflect.ValueOf(arg); v.Kind() == reflect.String {
		return stmt.BindText(i, v.String())
	}
	return fmt.Errorf("cannot store a %T", arg)
}

func scan(stmt *sqlite3.Stmt, i int, dest any) error {
	switch d := dest.(type) {
	case *string:
		*d = stmt.ColumnText(i)
	case *int:
		*d = stmt.ColumnInt(i)
	case *int64:
		*d = stmt.ColumnInt64(i)
	case *bool:
		*d = stmt.ColumnBool(i)
	case *[]byte:
		*d = stmt.ColumnBlob(i, nil)
	case *time.Time:
		*d = instant(stmt.ColumnInt64(i), stmt.ColumnType(i) != sqlite3.NULL)
	case *any:
		switch stmt.ColumnType(i) {
		case sqlite3.INTEGER:
			*d = stmt.ColumnInt64(i)
		case sqlite3.TEXT:
			*d = stmt.ColumnText(i)
		case sqlite3.BLOB:
			*d = stmt.ColumnBlob(i, []byte{})
		}
	case Column:
		return d.Scan(stmt.ColumnText(i))
	default:
		v := reflect.ValueOf(dest).Elem()
		if v.Kind() != reflect.String {
			return fmt.Errorf("cannot scan into a %T", dest)
		}
		v.SetString(stmt.ColumnText(i))
	}
	return nil
}
