package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/emit/permanent"
)

type output struct {
	log        *service.Logger
	pool       *pgxpool.Pool
	statements []statement
	// pendingInit is init_statement until it has run. Benthos never calls
	// Connect twice at once.
	pendingInit string
}

func newOutput(conf *service.ParsedConfig, log *service.Logger) (*output, error) {
	driver, err := conf.FieldString(fieldDriver)
	if err != nil {
		return nil, err
	}
	if driver != "postgres" && driver != "pgx" {
		return nil, fmt.Errorf("driver %q is not supported: use postgres", driver)
	}
	o := &output{log: log}
	o.statements, err = parseStatements(conf)
	if err != nil {
		return nil, err
	}
	if conf.Contains(fieldInitStatement) {
		o.pendingInit, err = conf.FieldString(fieldInitStatement)
		if err != nil {
			return nil, err
		}
	}
	dsn, err := conf.FieldString(fieldDSN)
	if err != nil {
		return nil, err
	}
	poolConf, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	poolConf.ConnConfig.AfterConnect = warnOfPlainText(log)
	// The pool dials on first use.
	o.pool, err = pgxpool.NewWithConfig(context.Background(), poolConf)
	if err != nil {
		return nil, err
	}
	return o, nil
}

func (o *output) Connect(ctx context.Context) error {
	if err := o.pool.Ping(ctx); err != nil {
		return err
	}
	if o.pendingInit != "" {
		if _, err := o.pool.Exec(ctx, o.pendingInit); err != nil {
			return fmt.Errorf("%s: %w", fieldInitStatement, err)
		}
		o.pendingInit = ""
	}
	return nil
}

func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	err := o.writeOnce(ctx, batch)
	if isReadOnly(err) {
		o.log.Warnf("PostgreSQL has become read-only, as after a switchover. Connecting again: %v", err)
		o.pool.Reset()
		err = o.writeOnce(ctx, batch)
	}
	return err
}

func (o *output) writeOnce(ctx context.Context, batch service.MessageBatch) error {
	conn, err := o.pool.Acquire(ctx)
	if err != nil {
		return o.disconnected(ctx, err)
	}
	defer conn.Release()

	err = pgx.BeginFunc(ctx, conn, func(pgx.Tx) error { return o.run(ctx, conn.Conn(), batch) })
	if err == nil {
		return nil
	}
	if conn.Conn().IsClosed() {
		o.pool.Reset() // What broke this connection has likely broken the idle ones.
		return o.disconnected(ctx, err)
	}
	// The cause may be an altered table, so the retry asks for the types afresh.
	clear(conn.Conn().PgConn().CustomData())
	// A deferred constraint fails at the commit, which names no message.
	if len(batch) == 1 && isBadData(err) {
		return permanent.Mark(err)
	}
	return err
}

// disconnected has Benthos reconnect and send the same batch again, ahead of
// later ones. A plain error would send it back to the input, out of order.
func (o *output) disconnected(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	o.log.Warnf("Lost the connection to PostgreSQL, and will send the batch again: %v", cause)
	return service.ErrNotConnected
}

func (o *output) run(ctx context.Context, conn *pgx.Conn, batch service.MessageBatch) error {
	params := make([][][][]byte, len(o.statements))
	for i, s := range o.statements {
		types, err := s.describe(ctx, conn)
		if err != nil {
			return fmt.Errorf("%s: %w", s.queryField, configError{err})
		}
		params[i], err = s.bind(batch, types)
		if err != nil {
			return err
		}
	}
	var queued pgconn.Batch
	for message := range batch {
		for i, s := range o.statements {
			if message > 0 && len(o.statements) == 1 {
				queued.ExecPrepared(unnamed, params[i][message], nil, nil) // It is parsed already.
			} else {
				queued.ExecParams(s.sql, params[i][message], nil, nil, nil)
			}
		}
	}
	results := conn.PgConn().ExecBatch(ctx, &queued)
	succeeded := 0
	for results.NextResult() {
		if _, err := results.ResultReader().Close(); err != nil {
			break // Close repeats it.
		}
		succeeded++
	}
	err := results.Close()
	message := succeeded / len(o.statements)
	if err == nil || message == len(batch) {
		return err
	}
	err = messageError(o.statements[succeeded%len(o.statements)].queryField, message, batch, err)
	if isBadData(err) {
		return refuseForGood(batch, message, err)
	}
	return err
}

func (o *output) Close(context.Context) error {
	o.pool.Close()
	return nil
}
