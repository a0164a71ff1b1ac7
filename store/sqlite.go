package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"runtime"

	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // the driver
)

// sqlite writes through one connection, as River asks, and reads through others,
// which the write-ahead log lets run beside it.
type sqlite struct{ writer, reader *sql.DB }

func (s *Store) openSQLite(path string) error {
	// SQLite would make the file readable by all, and gives its log the file's mode.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDONLY, 0o600)
	if err != nil {
		return fmt.Errorf("open the database: %w", err)
	}
	_ = file.Close()
	name := "file:" + url.PathEscape(path) + "?_time_format=sqlite&_pragma=busy_timeout(30000)"
	s.writer, err = sql.Open("sqlite", name+"&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(full)"+
		"&_pragma=foreign_keys(on)&_pragma=journal_size_limit(67108864)")
	if err != nil {
		return err
	}
	if s.reader, err = sql.Open("sqlite", name+"&_pragma=query_only(on)"); err != nil {
		return err
	}
	readers := max(4, runtime.GOMAXPROCS(0))
	s.writer.SetMaxOpenConns(1)
	s.reader.SetMaxOpenConns(readers)
	s.reader.SetMaxIdleConns(readers)
	s.dialect = &sqlite{s.writer, s.reader}
	return nil
}

func (*sqlite) migrate(_ context.Context, apply func(goose.Dialect, string) error) error {
	return apply(goose.DialectSQLite3, "sqlite")
}

func (s *sqlite) start(ctx context.Context, _ *Changes) error { return s.reader.PingContext(ctx) }

func (s *sqlite) jobDriver() riverdriver.Driver[*sql.Tx] {
	return withoutListener{riversqlite.New(s.writer)}
}

// withoutListener makes River wake its workers directly on an insert. Its
// listener for SQLite would poll a table every 50 ms instead.
type withoutListener struct{ *riversqlite.Driver }

func (withoutListener) SupportsListener() bool     { return false }
func (withoutListener) SupportsListenNotify() bool { return false }

// lock has nothing to do: a transaction holds the whole database.
func (*sqlite) lock(context.Context, *sql.Tx, []string) error { return nil }

func jsonList[T int64 | uint32](numbers []T) string {
	list, _ := json.Marshal(numbers) // numbers always encode
	return string(list)
}

func (*sqlite) oneOf(ids []int64) (string, any) {
	return `IN (SELECT value FROM json_each($1))`, jsonList(ids)
}

func (s *sqlite) lookUp(ctx context.Context, query string, args []any, each func(row) error) error {
	return eachRow(ctx, s.reader, query, args, each)
}

func (*sqlite) blocksQuery(numbers []uint32) (string, any) {
	return `SELECT wanted.key, (SELECT data FROM index_blocks WHERE index_id = $1 AND number = wanted.value)
		FROM json_each($2) AS wanted`, jsonList(numbers)
}

func (*sqlite) insertBlocks(ctx context.Context, tx transaction, indexID int64, file IndexFile) error {
	insert, err := tx.PrepareContext(ctx, `INSERT INTO index_blocks (index_id, number, data) VALUES ($1, $2, $3)`)
	if err != nil {
		return err
	}
	defer insert.Close()
	for n := range file.Len() {
		block, err := file.Block(n)
		if err != nil {
			return err
		}
		if _, err := insert.ExecContext(ctx, indexID, n, block); err != nil {
			return err
		}
	}
	return nil
}

func (s *sqlite) close() {
	_ = s.reader.Close()
	_ = s.writer.Close()
}
