package postgres

import (
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/emit/permanent"
)

// SQLSTATE codes, and classes of them.
const (
	dataException       = "22"
	constraintViolation = "23"
	foreignKeyViolation = "23503"
	readOnlyTransaction = "25006"
	limitExceeded       = "54" // such as a key that is too long for its index
)

func sqlState(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

func isReadOnly(err error) bool { return sqlState(err) == readOnlyTransaction }

// configError is a fault in the query itself, which is no message's doing whatever its code.
type configError struct{ error }

func (e configError) Unwrap() error { return e.error }

// isBadData reports an error that the same values will meet again. A missing
// parent row may yet arrive, so that is not one.
func isBadData(err error) bool {
	code := sqlState(err)
	if code == foreignKeyViolation || errors.As(err, new(configError)) {
		return false
	}
	return strings.HasPrefix(code, dataException) || strings.HasPrefix(code, constraintViolation) || strings.HasPrefix(code, limitExceeded)
}

func messageError(field string, index int, batch service.MessageBatch, err error) error {
	return fmt.Errorf("%s, message %d of %d: %w", field, index+1, len(batch), err)
}

// refuseForGood fails the whole batch, which is one transaction, and marks only the message at fault.
func refuseForGood(batch service.MessageBatch, guilty int, cause error) error {
	marked := permanent.Mark(cause)
	if len(batch) == 1 {
		return marked
	}
	rolledBack := fmt.Errorf("rolled back with its batch: %s", cause.Error())
	failed := service.NewBatchError(batch, marked)
	for i := range batch {
		if i == guilty {
			failed = failed.Failed(i, marked)
		} else {
			failed = failed.Failed(i, rolledBack)
		}
	}
	return failed
}
