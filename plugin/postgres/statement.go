package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// statement is a query with the mapping that gives its values.
type statement struct {
	sql  string
	args *bloblang.Executor // nil without args_mapping

	queryField, argsField string // for errors
}

// bind gives each message's parameters, as text or nil.
func (s statement) bind(batch service.MessageBatch, types []paramType) ([][]any, error) {
	bound := make([][]any, len(batch))
	if s.args == nil {
		if len(types) > 0 {
			return nil, fmt.Errorf("%s has parameters, so set %s", s.queryField, s.argsField)
		}
		return bound, nil
	}
	mapping := batch.BloblangExecutor(s.args)
	for i := range batch {
		mapped, err := mapping.Query(i)
		if err == nil {
			bound[i], err = encodeParams(mapped, types)
		}
		if err != nil {
			return nil, messageError(s.argsField, i, batch, err)
		}
	}
	return bound, nil
}

func encodeParams(mapped *service.Message, types []paramType) ([]any, error) {
	if mapped == nil {
		return nil, errors.New("expected a list of values, but the root was deleted")
	}
	root, err := mapped.AsStructured()
	values, isList := root.([]any)
	if err != nil || !isList {
		return nil, errors.New("expected a list of values, as in root = [ this.id ]")
	}
	if len(values) != len(types) {
		return nil, fmt.Errorf("the list's length is %d, but the query takes %d", len(values), len(types))
	}
	params := make([]any, len(values))
	for i, value := range values {
		if value == nil {
			continue
		}
		params[i], err = types[i].encode(value)
		if err != nil {
			return nil, fmt.Errorf("$%d: %w", i+1, err)
		}
	}
	return params, nil
}

func messageError(field string, index int, batch service.MessageBatch, err error) error {
	return fmt.Errorf("%s, message %d of %d: %w", field, index+1, len(batch), err)
}

// prepare readies the statement on conn and gives the types of its parameters.
// Only a connection's first call reaches the server.
func (s statement) prepare(ctx context.Context, conn *pgx.Conn) ([]paramType, error) {
	known := conn.PgConn().CustomData()
	if types, ok := known[s.sql].([]paramType); ok {
		return types, nil
	}
	described, err := conn.Prepare(ctx, s.sql, s.sql)
	if err != nil {
		return nil, err
	}
	types := make([]paramType, len(described.ParamOIDs))
	for i, oid := range described.ParamOIDs {
		types[i], err = lookUpType(ctx, conn, oid)
		if err != nil {
			return nil, err
		}
	}
	known[s.sql] = types
	return types, nil
}

// forgetPrepared makes the next prepare ask the server again.
func forgetPrepared(ctx context.Context, conn *pgx.Conn) error {
	clear(conn.PgConn().CustomData())
	return conn.DeallocateAll(ctx)
}

// lookUpType asks the catalog, which unlike pgx's own table also knows the
// database's domains and its arrays of enums.
func lookUpType(ctx context.Context, conn *pgx.Conn, oid uint32) (paramType, error) {
	var base, element uint32
	var isArray bool
	err := conn.QueryRow(ctx, "SELECT typbasetype, typelem, typcategory = 'A' FROM pg_catalog.pg_type WHERE oid = $1", oid).
		Scan(&base, &element, &isArray)
	switch {
	case err != nil:
		return paramType{}, err
	case base != 0:
		return lookUpType(ctx, conn, base)
	case isArray:
		t, err := lookUpType(ctx, conn, element)
		return paramType{oid: t.oid, array: true}, err
	}
	return paramType{oid: oid}, nil
}
