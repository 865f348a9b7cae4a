package postgres

import (
	"context"
	"crypto/tls"
	"net"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redpanda-data/benthos/v4/public/service"
)

// warnOfPlainText looks at the connection and not at the dsn, since the default
// sslmode, prefer, goes on without TLS if the server offers none.
func warnOfPlainText(log *service.Logger) pgconn.AfterConnectFunc {
	var once sync.Once
	return func(_ context.Context, conn *pgconn.PgConn) error {
		if isExposed(conn.Conn()) {
			once.Do(func() {
				log.Warnf("The connection to PostgreSQL at %s has no TLS, so others on the network can read the rows. "+
					"Add sslmode=verify-full to the dsn.", conn.Conn().RemoteAddr())
			})
		}
		return nil
	}
}

func isExposed(conn net.Conn) bool {
	_, encrypted := conn.(*tls.Conn)
	address, isTCP := conn.RemoteAddr().(*net.TCPAddr)
	return isTCP && !encrypted && !address.IP.IsLoopback()
}
