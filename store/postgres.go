package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/zeebo/xxh3"
)

const (
	generalConnections = 12
	connectTimeout     = 5 * time.Second
	lookUpTimeout      = 10 * time.Second
)

// A subquery for each number can only be planned as a probe of the primary key.
// With "= ANY", a table that has no statistics yet may have a whole index scanned.
const postgresBlocksQuery = `
	SELECT wanted.position - 1, (SELECT data FROM index_blocks WHERE index_id = $1 AND number = wanted.number)
	FROM unnest($2::integer[]) WITH ORDINALITY AS wanted (number, position)`

type postgres struct {
	config *pgxpool.Config
	db     *sql.DB
	// lookups is a pool of its own, so that no request waits behind uploads.
	lookups *pgxpool.Pool
	log     *slog.Logger

	stopListening context.CancelFunc
	listening     sync.WaitGroup
}

func (s *Store) openPostgres(url string) error {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The parser's message quotes the URL, and cannot find the password in a malformed one.
		return errors.New("WHEREFROM_DATABASE_URL is not valid; write it like postgres://user:password@host:5432/database")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	db := stdlib.OpenDB(*config.ConnConfig.Copy(), stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		// A replica whose machine vanishes closes no connection, and its locks would stay for hours.
		_, err := conn.Exec(ctx, `SET idle_in_transaction_session_timeout = '50s'`)
		return err
	}))
	db.SetMaxOpenConns(generalConnections)
	db.SetMaxIdleConns(generalConnections)
	db.SetConnMaxIdleTime(5 * time.Minute)
	s.writer, s.reader, s.dialect = db, db, &postgres{config: config, db: db, log: s.log}
	return nil
}

// migrate takes a lock of its own because goose's would not cover River's migrations.
func (p *postgres) migrate(ctx context.Context, apply func(goose.Dialect, string) error) error {
	conn, err := pgx.ConnectConfig(ctx, p.config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) // which frees the lock
	// Waiting inside Postgres would hold a snapshot, on which CREATE INDEX CONCURRENTLY deadlocks.
	for {
		var locked bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock($1)`, lockKey("migrations")).Scan(&locked); err != nil {
			return err
		}
		if locked {
			return apply(goose.DialectPostgres, "postgres")
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (p *postgres) start(ctx context.Context, changes *Changes) (err error) {
	config := p.config.Copy()
	config.MinConns = max(config.MinConns, 1)
	config.AfterConnect = warmUp
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	p.stopListening = stop
	if p.lookups, err = pgxpool.NewWithConfig(background, config); err != nil {
		return err
	}
	p.listening.Go(func() {
		for {
			err := p.listen(background, changes)
			select {
			case <-background.Done():
				return
			case <-time.After(time.Second):
				p.log.Warn("listening for changes again", "error", err)
			}
		}
	})
	return p.lookups.Ping(ctx)
}

// warmUp runs each lookup once, so that a connection's first request finds its
// statements prepared and the catalog loaded.
func warmUp(ctx context.Context, conn *pgx.Conn) error {
	// A plan made while the tables were empty must still suit them when they are full.
	if _, err := conn.Exec(ctx, `SET enable_seqscan = off; SET jit = off; SET plan_cache_mode = force_generic_plan`); err != nil {
		return err
	}
	var batch pgx.Batch
	batch.Queue(findIndexQuery, "", 0)
	batch.Queue(postgresBlocksQuery, 0, []uint32{0})
	batch.Queue(findTokenQuery, []byte{})
	return conn.SendBatch(ctx, &batch).Close()
}

// listen passes on what the trigger announce_build sends, until the connection fails.
func (p *postgres) listen(ctx context.Context, changes *Changes) error {
	conn, err := pgx.ConnectConfig(ctx, p.config.ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	if _, err := conn.Exec(ctx, `LISTEN wherefrom_builds`); err != nil {
		return err
	}
	for {
		notification, err := conn.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		changes.record(notification.Payload)
	}
}

func (p *postgres) jobDriver() riverdriver.Driver[*sql.Tx] { return riverdatabasesql.New(p.db) }

func lockKey(name string) int64 { return int64(xxh3.HashString("wherefrom " + name)) }

func (*postgres) lock(ctx context.Context, tx *sql.Tx, names []string) error {
	keys := make([]int64, len(names))
	for i, name := range names {
		keys[i] = lockKey(name)
	}
	slices.Sort(keys) // one order for all rules out deadlock
	_, err := tx.ExecContext(ctx, `SELECT pg_advisory_xact_lock(key) FROM unnest($1::bigint[]) AS key`, keys)
	return err
}

func (*postgres) oneOf(ids []int64) (string, any) { return `= ANY($1)`, ids }

func (p *postgres) lookUp(ctx context.Context, query string, args []any, each func(row) error) error {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	rows, err := p.lookups.Query(ctx, query, args...)
	if err != nil {
		return dbError(err)
	}
	defer rows.Close()
	return scanRows(rows, each)
}

func (*postgres) blocksQuery(numbers []uint32) (string, any) { return postgresBlocksQuery, numbers }

func (*postgres) insertBlocks(ctx context.Context, tx transaction, indexID int64, file IndexFile) error {
	rows := pgx.CopyFromSlice(file.Len(), func(n int) ([]any, error) {
		block, err := file.Block(n)
		return []any{indexID, int32(n), block}, err
	})
	return tx.conn.Raw(func(driverConn any) error {
		conn, ok := driverConn.(*stdlib.Conn)
		if !ok {
			return fmt.Errorf("cannot COPY through a %T", driverConn)
		}
		_, err := conn.Conn().CopyFrom(ctx, pgx.Identifier{"index_blocks"}, []string{"index_id", "number", "data"}, rows)
		return err
	})
}

func (p *postgres) close() {
	if p.stopListening != nil {
		p.stopListening()
		p.listening.Wait()
	}
	if p.lookups != nil {
		p.lookups.Close()
	}
	_ = p.db.Close()
}

// isBadStatement reports whether Postgres refused the data (class 22), a broken
// constraint (23) or the statement itself (42), which no retry mends.
func isBadStatement(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"22", "23", "42"}, refusal.Code[:min(2, len(refusal.Code))])
}
