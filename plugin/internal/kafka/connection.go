package kafka

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

// requestTimeout bounds a request that its caller repeats anyway.
const requestTimeout = 10 * time.Second

func connectionFields(v Variant) []*service.ConfigField {
	return []*service.ConfigField{
		service.NewStringListField("seed_brokers").
			Description("Brokers to find the cluster through. An item may hold several, separated by commas.").
			Example([]string{"localhost:9092"}),
		service.NewStringField("client_id").Description("The name that brokers know this client by.").
			Default(v.clientID).Advanced(),
		service.NewTLSToggledField("tls"),
		service.NewObjectListField("sasl", append(unsupportedInSASL.fields(),
			service.NewStringEnumField("mechanism", "none", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER").
				Description("How to prove who we are. PLAIN and OAUTHBEARER send the secret as it is, so use them with `tls`.").
				LintRule(`root = if !["none", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"].contains(this) { this.string() + " `+unknownMechanism+`" }`),
			service.NewStringField("username").Description("The user's name.").Default(""),
			service.NewStringField("password").Description("The user's password.").Default("").Secret(),
			service.NewStringField("token").Description("The token for OAUTHBEARER. It is not renewed.").Default("").Secret(),
			service.NewStringMapField("extensions").Description("Names and values to send with the token.").Default(map[string]any{}),
		)...).Description("Ways to authenticate. The first that the broker supports is used.").Optional().Advanced(),
		durationField("metadata_max_age", v.metadataMaxAge, "How often to look for new leaders, and for new topics that match a pattern."),
		durationField("request_timeout_overhead", "10s", "How long a broker may take over a request, beyond any wait that the request asks for."),
		durationField("conn_idle_timeout", "20s", "How long an unused connection stays open."),
	}
}

const unknownMechanism = "is not supported here: use PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER"

// fields reads a config and keeps the errors, so that they are checked once.
type fields struct {
	conf *service.ParsedConfig
	err  error
}

func field[T any](f *fields, read func(...string) (T, error), name string) T {
	value, err := read(name)
	if err != nil {
		f.fail(name, err)
	}
	return value
}

func (f *fields) fail(name string, err error) {
	f.err = errors.Join(f.err, fmt.Errorf("%s: %w", name, err))
}

func (f *fields) text(name string) string { return field(f, f.conf.FieldString, name) }
func (f *fields) flag(name string) bool   { return field(f, f.conf.FieldBool, name) }

func (f *fields) duration(name string) time.Duration {
	d, err := f.conf.FieldDuration(name)
	if err == nil && d <= 0 {
		err = errors.New("must be above zero")
	}
	if err != nil {
		f.fail(name, err)
	}
	return d
}

func (f *fields) size(name string) int32 {
	n, err := humanize.ParseBytes(f.text(name))
	if err != nil || n == 0 || n > math.MaxInt32 {
		f.fail(name, fmt.Errorf("%q is not a size from 1B to 2GB, such as 1MiB", f.text(name)))
	}
	return int32(n)
}

// list splits a list's items at their commas.
func (f *fields) list(name string) []string {
	var items []string
	for _, line := range field(f, f.conf.FieldStringList, name) {
		for item := range strings.SplitSeq(line, ",") {
			item = strings.TrimSpace(item)
			if item != "" {
				items = append(items, item)
			}
		}
	}
	if len(items) == 0 {
		f.fail(name, errors.New("name at least one"))
	}
	return items
}

// connection is what all of a component's clients have in common.
type connection []kgo.Opt

func parseConnection(f *fields, problems *problemLog) connection {
	maxAge := f.duration("metadata_max_age")
	c := connection{
		kgo.SeedBrokers(f.list("seed_brokers")...),
		kgo.ClientID(f.text("client_id")),
		kgo.MetadataMaxAge(maxAge),
		// The default of five seconds is how long a partition stalls when its leader moves.
		kgo.MetadataMinAge(min(maxAge, 500*time.Millisecond)),
		kgo.RequestTimeoutOverhead(f.duration("request_timeout_overhead")),
		kgo.ConnIdleTimeout(f.duration("conn_idle_timeout")),
		kgo.DisableClientMetrics(),
		kgo.WithHooks(problems),
	}
	config, enabled, err := f.conf.FieldTLSToggled("tls")
	if err != nil {
		f.fail("tls", err)
	}
	if enabled {
		c = append(c, kgo.DialTLSConfig(config))
	}
	if f.conf.Contains("sasl") {
		c = append(c, kgo.SASL(parseSASL(f)...))
	}
	return c
}

func parseSASL(f *fields) []sasl.Mechanism {
	var mechanisms []sasl.Mechanism
	for _, conf := range field(f, f.conf.FieldObjectList, "sasl") {
		item := &fields{conf: conf}
		unsupportedInSASL.refuse(item)
		if mechanism := parseMechanism(item); mechanism != nil {
			mechanisms = append(mechanisms, mechanism)
		}
		if item.err != nil {
			f.fail("sasl", item.err)
		}
	}
	return mechanisms
}

func parseMechanism(f *fields) sasl.Mechanism {
	name := f.text("mechanism")
	login := func() (user, password string) {
		user, password = f.text("username"), f.text("password")
		if user == "" || password == "" {
			f.fail(name, errors.New("needs a username and a password"))
		}
		return user, password
	}
	switch name {
	case "none":
	case "PLAIN":
		user, password := login()
		return plain.Auth{User: user, Pass: password}.AsMechanism()
	case "SCRAM-SHA-256":
		user, password := login()
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		user, password := login()
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	case "OAUTHBEARER":
		if f.text("token") == "" {
			f.fail(name, errors.New("needs a token"))
		}
		return oauth.Auth{Token: f.text("token"), Extensions: field(f, f.conf.FieldStringMap, "extensions")}.AsMechanism()
	default:
		f.fail("mechanism", fmt.Errorf("%q %s", name, unknownMechanism))
	}
	return nil
}

func (c connection) with(more ...kgo.Opt) connection {
	return append(c[:len(c):len(c)], more...)
}

func (c connection) open(more ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(c.with(more...)...)
}

// explain adds the setting to look at to an error from the client.
func explain(err error) error {
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return fmt.Errorf("sasl: the broker refused the username or password, or the token: %w", err)
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return fmt.Errorf("sasl: the broker does not offer this mechanism on this port: %w", err)
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the broker hung up: unless it is restarting, check tls, and the sasl username or password: %w", err)
	case errors.Is(err, kerr.InvalidSessionTimeout):
		return fmt.Errorf("session_timeout: %w", err)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return fmt.Errorf("no broker answers, check seed_brokers: %w", err)
	}
	return err
}
