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
func (s statement) bind(batch service.MessageBatch, types []paramType) ([][][]byte, error) {
	bound := make([][][]byte, len(batch))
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
			return nil, refuseForGood(batch, i, messageError(s.argsField, i, batch, err))
		}
	}
	return bound, nil
}

func encodeParams(mapped *service.Message, types []paramType) ([][]byte, error) {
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
	params := make([][]byte, len(values))
	for i, value := range values {
		if value == nil {
			continue
		}
		text, err := types[i].encode(value)
		if err != nil {
			return nil, fmt.Errorf("$%d: %w", i+1, err)
		}
		params[i] = append([]byte{}, text...) // Not nil, which would make an empty string NULL.
	}
	return params, nil
}

// unnamed is the statement that lasts until the next is parsed.
const unnamed = ""

// describe gives the types of the statement's parameters. Only a connection's
// first call reaches the server. It leaves no named statement there, since behind
// PgBouncer the next transaction may run on another server connection.
func (s statement) describe(ctx context.Context, conn *pgx.Conn) ([]paramType, error) {
	known := conn.PgConn().CustomData()
	if types, ok := known[s.sql].([]paramType); ok {
		return types, nil
	}
	described, err := conn.PgConn().Prepare(ctx, unnamed, s.sql, nil)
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

// lookUpType asks the catalog, which unlike pgx's own table also knows the
// database's domains and its arrays of enums.
func lookUpType(ctx context.Context, conn *pgx.Conn, oid uint32) (paramType, error) {
	var base, element uint32
	var isArray bool
	err := conn.QueryRow(ctx, "SELECT typbasetype, typelem, typcategory = 'A' FROM pg_catalog.pg_type WHERE oid = $1", pgx.QueryExecModeExec, oid).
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
