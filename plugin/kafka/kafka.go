// Package kafka registers the kafka_franz input and output. Their fields and
// metadata are named as in Redpanda Connect, so import this package only into a
// binary that does not have that one's.
package kafka

import connector "example.com/tidemark/plugin/internal/kafka"

func init() { connector.KafkaFranz.Register() }
