package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/redpanda-data/benthos/v4/public/service"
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
	conn, err := o.pool.Acquire(ctx)
	if err != nil {
		return o.disconnected(ctx, err)
	}
	defer conn.Release()

	err = o.write(ctx, conn.Conn(), batch)
	if err == nil {
		return nil
	}
	// The cause may be an altered table, so the retry prepares afresh.
	if conn.Conn().IsClosed() || forgetPrepared(ctx, conn.Conn()) != nil {
		o.pool.Reset() // What broke this connection has likely broken the idle ones.
		return o.disconnected(ctx, err)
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

func (o *output) write(ctx context.Context, conn *pgx.Conn, batch service.MessageBatch) error {
	params := make([][][]any, len(o.statements))
	for i, s := range o.statements {
		types, err := s.prepare(ctx, conn)
		if err != nil {
			return fmt.Errorf("%s: %w", s.queryField, err)
		}
		params[i], err = s.bind(batch, types)
		if err != nil {
			return err
		}
	}
	var queued pgx.Batch
	for message := range batch {
		for i, s := range o.statements {
			queued.Queue(s.sql, params[i][message]...)
		}
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		results := tx.SendBatch(ctx, &queued)
		for message := range batch {
			for _, s := range o.statements {
				if _, err := results.Exec(); err != nil {
					_ = results.Close() // It repeats err.
					return messageError(s.queryField, message, batch, err)
				}
			}
		}
		return results.Close()
	})
}

func (o *output) Close(context.Context) error {
	o.pool.Close()
	return nil
}
