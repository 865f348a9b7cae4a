package postgres

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const defaultConnectTimeout = 10 * time.Second

var settingName = regexp.MustCompile(`^[\w.]+$`)

// parseDSN never quotes the dsn in an error. It also refuses a dsn whose
// password has spilled into the host, the database or a setting's name, since
// connection errors print those.
func parseDSN(dsn string) (*pgxpool.Config, error) {
	if strings.TrimSpace(dsn) == "" {
		return nil, errors.New("dsn is empty")
	}
	if hasStrayAt(dsn) {
		return nil, errors.New("dsn: in a user name, password or database name, write @ as %40 and / as %2F")
	}
	conf, err := pgxpool.ParseConfig(dsn)
	if err != nil {
		return nil, fmt.Errorf("dsn: %s", causeWithoutDSN(err))
	}
	for name := range conf.ConnConfig.RuntimeParams {
		if !settingName.MatchString(name) {
			return nil, errors.New("dsn: expected a postgres:// URL, or keyword=value pairs with single quotes around a value that has spaces")
		}
	}
	if conf.ConnConfig.ConnectTimeout == 0 {
		conf.ConnConfig.ConnectTimeout = defaultConnectTimeout
	}
	// Otherwise the first host that answers is used, also when it is a standby.
	if conf.ConnConfig.ValidateConnect == nil && hasSeveralHosts(&conf.ConnConfig.Config) {
		conf.ConnConfig.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	return conf, nil
}

// hasSeveralHosts looks past the fallbacks that only try one host with and without TLS.
func hasSeveralHosts(conf *pgconn.Config) bool {
	return slices.ContainsFunc(conf.Fallbacks, func(other *pgconn.FallbackConfig) bool {
		return other.Host != conf.Host || other.Port != conf.Port
	})
}

// hasStrayAt reports whether a URL has an @ in its host or path.
func hasStrayAt(dsn string) bool {
	scheme, rest, _ := strings.Cut(dsn, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return false
	}
	if i := strings.IndexAny(rest, "@/"); i >= 0 && rest[i] == '@' {
		rest = rest[i+1:]
	}
	hostAndPath, _, _ := strings.Cut(rest, "?")
	return strings.Contains(hostAndPath, "@")
}

// causeWithoutDSN keeps only pgx's headline, such as "invalid port". The rest
// quotes the dsn, which pgx cannot always mask when it is malformed.
func causeWithoutDSN(err error) string {
	var parseErr *pgconn.ParseConfigError
	if errors.As(err, &parseErr) {
		blank := *parseErr
		blank.ConnString = ""
		if _, cause, found := strings.Cut(blank.Error(), "``: "); found {
			headline, _, _ := strings.Cut(cause, " (")
			return headline
		}
	}
	return "not a PostgreSQL connection string"
}
