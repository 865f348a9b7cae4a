//go:build integration

package kafka

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

func TestOnBroker(t *testing.T) {
	broker := kafkatest.Start(t)
	runScenarios(t, func(*testing.T) kafkatest.Cluster { return broker.Cluster })
}

func TestBrokerRestart(t *testing.T) {
	broker := kafkatest.Start(t)
	s, l := newSite(broker.Cluster), &listener{}
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "before")
	r := startReader(t, s.alone(s.topic, "consumer_group: "+s.group, "commit_period: 1h"), l.subscriber())
	assert.Equal(t, []string{"before"}, r.take(t, 1))
	a := l.holds(t, 1)[0]
	awaitStatus(t, a, partitions.AtEnd)
	config := s.changelogConfig(t)
	log := openStore(t, config)
	require.NoError(t, log.Commit(t.Context(), changes("a", "1")))

	broker.Kill()
	awaitStatus(t, a, partitions.Unknown)
	batch := changes("a", "-", "b", "2")
	commit := func(timeout time.Duration) error {
		ctx, cancel := context.WithTimeout(t.Context(), timeout)
		defer cancel()
		return log.Commit(ctx, batch)
	}
	require.ErrorIs(t, commit(time.Second), context.DeadlineExceeded)

	broker.Restart(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, commit(patience)) }, patience, 100*time.Millisecond)
	assert.Equal(t, []string{"b", "2"}, contents(t, openStore(t, config)))
	s.put(t, 0, "after")
	assert.Equal(t, []string{"after"}, r.take(t, 1), "what was acknowledged but never committed is not read again")
	awaitStatus(t, l.holds(t, 1)[0], partitions.AtEnd)
}

// A client that is recovering renews its claim without being told to.
func TestBrokerRefusesToRenewAnOvertakenClaim(t *testing.T) {
	s := newSite(kafkatest.Start(t).Cluster)
	s.CreateTopic(t, s.topic, 1, nil)
	config := s.changelogConfig(t)
	old := openStore(t, config)
	require.NoError(t, old.Commit(t.Context(), changes("a", "1")))
	id, epoch, err := old.producer.ProducerID(t.Context())
	require.NoError(t, err)
	rightful := openStore(t, config)

	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID = new(old.producer.OptValue(kgo.TransactionalID).(string))
	req.ProducerID, req.ProducerEpoch, req.TransactionTimeoutMillis = id, epoch, 10_000
	resp, err := req.RequestWith(t.Context(), old.producer)
	require.NoError(t, err)
	assert.True(t, isFenced(kerr.ErrorForCode(resp.ErrorCode)), "error code %d", resp.ErrorCode)
	require.NoError(t, rightful.Commit(t.Context(), changes("a", "2")))
}

func TestCompactedLogsAreReadToTheirEnd(t *testing.T) {
	s := newSite(kafkatest.Start(t, "log.cleaner.backoff.ms=100").Cluster)
	eager := map[string]string{"cleanup.policy": "compact", "segment.ms": "1", "delete.retention.ms": "1", "min.cleanable.dirty.ratio": "0"}
	s.CreateTopic(t, s.topic, 1, nil)
	s.CreateTopic(t, s.changelog, 1, eager)
	config := s.changelogConfig(t)
	log := openStore(t, config)
	require.NoError(t, log.Commit(t.Context(), changes("open", "1")))
	for i := range 50 {
		require.NoError(t, log.Commit(t.Context(), changes(fmt.Sprint(i), "x", fmt.Sprint(i-1), "-")))
	}
	require.NoError(t, log.Commit(t.Context(), changes("49", "-")))
	require.Eventually(t, func() bool {
		return assert.NoError(t, log.Commit(t.Context(), changes("open", "2"))) && len(s.Consume(t, s.changelog)) < 10
	}, patience, 200*time.Millisecond, "over a hundred records to be compacted")
	assert.Equal(t, []string{"open", "2"}, contents(t, openStore(t, config)))
}

func TestTLSAndSASLOnBroker(t *testing.T) {
	certificate, keystore := loopbackCertificate(t)
	secure := "127.0.0.1:" + kafkatest.FreePort(t)
	const prefix, login = "listener.name.secure.", ".sasl.jaas.config=org.apache.kafka.common.security."
	broker := kafkatest.Start(t,
		"listeners=PLAINTEXT://127.0.0.1:${port},CONTROLLER://127.0.0.1:${controller_port},SECURE://"+secure,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL",
		"ssl.keystore.type=PEM", "ssl.keystore.location="+keystore,
		prefix+"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		prefix+"oauthbearer"+login+`oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";`,
		prefix+"plain"+login+`plain.PlainLoginModule required user_user="right";`,
		prefix+"scram-sha-256"+login+"scram.ScramLoginModule required;",
		prefix+"scram-sha-512"+login+"scram.ScramLoginModule required;",
	)
	for _, mechanism := range []kadm.ScramMechanism{kadm.ScramSha256, kadm.ScramSha512} {
		altered, err := kadm.NewClient(broker.Client(t)).AlterUserSCRAMs(t.Context(), nil,
			[]kadm.UpsertSCRAM{{User: "user", Mechanism: mechanism, Iterations: 4096, Password: "right"}})
		require.NoError(t, err)
		require.NoError(t, altered.Error())
	}
	trust := "tls: {enabled: true, root_cas_file: " + certificate + "}"

	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			s := newSite(broker.Cluster)
			s.CreateTopic(t, s.topic, 1, nil)
			s.Addr = secure
			right, wrong := saslYAML(mechanism, "right"), saslYAML(mechanism, "wrong")
			require.NoError(t, s.write(t, messages("a"), trust, right))
			l, stores := s.statefulListener(t)
			assert.Equal(t, []string{"a"}, startReader(t, s.grouped(trust, right), l.subscriber()).take(t, 1))
			require.NoError(t, opened(t, stores).Commit(t.Context(), changes("a", "1")))

			require.ErrorContains(t, buildReader(t, s.grouped(trust, wrong)).Connect(t.Context()), "refused the username or password")
			require.ErrorContains(t, s.buildWriter(t, trust, wrong).Connect(t.Context()), "refused the username or password")
		})
	}
	t.Run("OAUTHBEARER", func(t *testing.T) {
		// Without a key, the broker takes unsigned tokens that have not expired.
		login := func(expiry time.Duration) string {
			encode := base64.RawURLEncoding.EncodeToString
			claims := fmt.Appendf(nil, `{"sub":"user","exp":%d}`, time.Now().Add(expiry).Unix())
			return "sasl: [{mechanism: OAUTHBEARER, extensions: {pool: a}, token: " + encode([]byte(`{"alg":"none"}`)) + "." + encode(claims) + ".}]"
		}
		s := newSite(broker.Cluster)
		s.CreateTopic(t, s.topic, 1, nil)
		s.Addr = secure
		require.NoError(t, s.write(t, messages("a"), trust, login(time.Hour)))
		assert.Equal(t, []string{"a"}, startReader(t, s.grouped(trust, login(time.Hour))).take(t, 1))
		require.Error(t, buildReader(t, s.grouped(trust, login(-time.Hour))).Connect(t.Context()))
	})
	s := newSite(kafkatest.Cluster{Addr: secure})
	for want, settings := range map[string][]string{
		"certificate": {"tls: {enabled: true}", saslYAML("PLAIN", "right")},
		"sasl":        {trust},
		"tls":         {saslYAML("PLAIN", "right")},
	} {
		err := buildReader(t, s.grouped(settings...)).Connect(t.Context())
		require.Error(t, err)
		assert.Contains(t, strings.ToLower(err.Error()), want)
	}
}

// loopbackCertificate writes out the certificate for 127.0.0.1 that httptest has built in.
func loopbackCertificate(t *testing.T) (certificateFile, keystoreFile string) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	certificateFile, keystoreFile = filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "keystore.pem")
	require.NoError(t, os.WriteFile(certificateFile, certificate, 0o600))
	require.NoError(t, os.WriteFile(keystoreFile, slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), certificate), 0o600))
	return certificateFile, keystoreFile
}
