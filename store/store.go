// Package store keeps builds, artifacts, tokens and index blocks in SQL, and the
// uploaded originals in an object store. It has two back ends with one
// behaviour: Postgres with S3, and SQLite with a directory.
//
// A failure of either comes back as a *model.Outage, never as model.ErrNotFound.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/wherefrom/wherefrom/internal/model"
	"github.com/wherefrom/wherefrom/migrations"
)

// Settings choose the back ends.
type Settings struct {
	DatabaseURL string     `placeholder:"URL" help:"Postgres URL. Without it, SQLite in the data directory."`
	S3          S3Settings `embed:"" prefix:"s3-"`
}

// Shared reports whether several replicas can use the back ends.
func (s Settings) Shared() bool { return s.DatabaseURL != "" && s.S3.Endpoint != "" }

// statementTimeout turns a database that has gone silent into an outage.
const statementTimeout = 30 * time.Second

// Store is the service's durable state. It is safe for concurrent use.
type Store struct {
	// Blobs holds the originals under OriginalKey. Other prefixes are free.
	Blobs Blobs
	// Changes follows which builds got a new index or were deleted, on any replica.
	Changes *Changes

	writer, reader *sql.DB
	dialect        dialect
	jobs           *river.Client[*sql.Tx]
	dataDirLock    *flock.Flock
	log            *slog.Logger
}

// dialect is what Postgres and SQLite do differently.
type dialect interface {
	// migrate runs apply with the dialect's migrations, one replica at a time.
	migrate(ctx context.Context, apply func(goose.Dialect, string) error) error
	// start prepares for lookups, once the schema is there.
	start(ctx context.Context, changes *Changes) error
	jobDriver() riverdriver.Driver[*sql.Tx]
	// lock keeps other transactions that lock one of the names waiting until tx ends.
	lock(ctx context.Context, tx *sql.Tx, names []string) error
	// oneOf returns what follows a column to match it against ids, as parameter $1.
	oneOf(ids []int64) (condition string, argument any)
	// lookUp runs one of the queries on the path of a request, and calls each on every row.
	lookUp(ctx context.Context, query string, args []any, each func(row) error) error
	// blocksQuery selects a position in numbers and that block of index $1, or NULL.
	blocksQuery(numbers []uint32) (query string, argument any)
	insertBlocks(ctx context.Context, tx transaction, indexID int64, file IndexFile) error
	close()
}

type row interface{ Scan(dest ...any) error }

// cursor is the rows of database/sql or of pgx.
type cursor interface {
	row
	Next() bool
	Err() error
}

// querier is a pool or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Open connects to the back ends and brings the schema up to date. The embedded
// back ends live in dataDir.
func Open(ctx context.Context, dataDir string, settings Settings, log *slog.Logger) (_ *Store, err error) {
	objects := directory(filepath.Join(dataDir, "objects"))
	s := &Store{Changes: newChanges(), log: log}
	if s.dataDirLock, err = useDataDir(dataDir, objects); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if settings.S3.Endpoint == "" && settings.S3.Bucket == "" {
		s.Blobs = objects
	} else if s.Blobs, err = openBucket(ctx, settings.S3, log); err != nil {
		return nil, err
	}
	if settings.DatabaseURL == "" {
		err = s.openSQLite(filepath.Join(dataDir, "wherefrom.db"))
	} else {
		err = s.openPostgres(settings.DatabaseURL)
	}
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) error {
	err := s.dialect.migrate(ctx, func(dialect goose.Dialect, folder string) error {
		files, err := fs.Sub(migrations.Files, folder)
		if err != nil {
			return err
		}
		ours, err := goose.NewProvider(dialect, s.writer, files)
		if err != nil {
			return err
		}
		if _, err := ours.Up(ctx); err != nil {
			return err
		}
		rivers, err := rivermigrate.New(s.dialect.jobDriver(), &rivermigrate.Config{Logger: s.log})
		if err != nil {
			return err
		}
		_, err = rivers.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
	if err != nil {
		return err
	}
	if s.jobs, err = river.NewClient(s.dialect.jobDriver(), &river.Config{Logger: s.log}); err != nil {
		return err
	}
	return s.dialect.start(ctx, s.Changes)
}

// Close releases the connections.
func (s *Store) Close() {
	if s.dialect != nil {
		s.dialect.close()
	}
	_ = s.dataDirLock.Close()
}

// Ping checks that the database answers. Lookups need nothing else.
func (s *Store) Ping(ctx context.Context) error { return dbError(s.reader.PingContext(ctx)) }

// transaction also exposes its connection, which COPY needs.
type transaction struct {
	*sql.Tx
	conn *sql.Conn
}

// transact commits what body did, unless it fails.
func (s *Store) transact(ctx context.Context, body func(transaction) error) error {
	conn, err := s.writer.Conn(ctx)
	if err != nil {
		return dbError(err)
	}
	defer conn.Close()
	// Each statement heeds ctx. The transaction must not: database/sql would
	// roll it back from another goroutine, even in the middle of a COPY.
	tx, err := conn.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return dbError(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := body(transaction{tx, conn}); err != nil {
		return dbError(err)
	}
	return dbError(tx.Commit())
}

// exec runs one statement and reports whether it changed any row.
func (s *Store) exec(ctx context.Context, statement string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	result, err := s.writer.ExecContext(ctx, statement, args...)
	if err != nil {
		return false, dbError(err)
	}
	return changedRows(result), nil
}

func changedRows(result sql.Result) bool {
	n, _ := result.RowsAffected() // both drivers always know
	return n > 0
}

// eachRow calls each on every row of a query.
func eachRow(ctx context.Context, db querier, query string, args []any, each func(row) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return dbError(err)
	}
	defer rows.Close()
	return scanRows(rows, each)
}

func scanRows(rows cursor, each func(row) error) error {
	for rows.Next() {
		if err := each(rows); err != nil {
			return dbError(err)
		}
	}
	return dbError(rows.Err())
}

// column returns the values of a query that selects one column.
func column[T any](ctx context.Context, db querier, query string, args ...any) ([]T, error) {
	var values []T
	err := eachRow(ctx, db, query, args, func(r row) error {
		var value T
		err := r.Scan(&value)
		values = append(values, value)
		return err
	})
	return values, err
}

// dbError makes an outage of every error but our own refusals and mistakes.
func dbError(err error) error {
	if err == nil || isBadStatement(err) {
		return err
	}
	for _, ours := range []error{model.ErrUnavailable, model.ErrNotFound, model.ErrConflict, ErrLeaseLost} {
		if errors.Is(err, ours) {
			return err
		}
	}
	return &model.Outage{Part: "the database", Cause: err}
}

// now is in UTC, because SQLite compares times as text, and as coarse as Postgres keeps it.
func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }
