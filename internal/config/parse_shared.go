package config

import (
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"

	"example.com/tidemark/watermark"
)

// readShared reads the fields that both components have.
func (f *fields) readShared(c *Config) {
	f.readMessages(c)
	f.readSources(c)
	f.readDelivery(c)
	c.Engine.Windows.MaxCells = f.positive("limits.max_open_windows")
	c.Engine.Windows.MaxValues = f.positive("limits.max_values")
}

func (f *fields) readMessages(c *Config) {
	c.Engine.KeepIDsFor = f.duration("dedupe.keep_for")
	c.Read = Read{
		Source:         f.mapping("watermark.source_mapping"),
		Arrival:        f.mapping("watermark.arrival_mapping"),
		ID:             f.mapping("dedupe.id_mapping"),
		Offset:         f.mapping("dedupe.offset_mapping"),
		Partition:      f.mapping("dedupe.partition_mapping"),
		UnarchiveLines: f.choice("unarchive", "none", "lines") == "lines",
		MaxEventBytes:  f.positive("limits.max_event_bytes"),
	}
	if c.Read.MaxEventBytes > MaxEventBytesCap {
		f.refuse("limits.max_event_bytes is over the cap of %d (64 MiB): lower it, or split such events", MaxEventBytesCap)
	}
}

func (f *fields) readSources(c *Config) {
	skew := f.text("watermark.max_future_skew")
	if skew == "" {
		f.refuse("watermark.max_future_skew is empty: give a duration such as 1h, or off")
	}
	c.Engine.Watermark = watermark.Config{
		ExpectedSources: f.positive("watermark.expected_sources"),
		IdleTimeout:     f.durationOrOff("watermark.idle_timeout"),
		AdvanceWhenIdle: f.flag("watermark.advance_when_idle"),
		GuardFuture:     !f.isOff("watermark.max_future_skew"),
		MaxFutureSkew:   f.durationOrOff("watermark.max_future_skew"),
		MaxJump:         f.durationOrOff("watermark.max_jump"),
	}
	c.Engine.MaxSources = f.positive("limits.max_sources")
	c.Engine.MaxStateBytes = f.sizeOrOff("limits.max_state_bytes")
	c.PartitionsFrom = f.text("watermark.partitions_from")
}

func (f *fields) readDelivery(c *Config) {
	c.HasOutput = f.has("output")
	c.HasLateOutput = f.has("late.output")
	c.HasRejectedOutput = f.has("rejected.output")
	c.HasUndeliverableOutput = f.has("undeliverable.output")
	c.ArchiveLines = f.choice("emit.archive", "none", "lines") == "lines"
	c.DrainTimeout = f.duration("emit.drain_timeout")
	c.StateDirectory = f.text("state.directory")
	c.StateTopic = parseField(f, "state.kafka.topic", parseTopic)
	c.RepartitionTopic = parseField(f, "state.kafka.repartition_topic", parseTopic)
	c.StatusAddress = parseField(f, "status.address", parseAddress)
	onShutdown := f.choice("emit.on_shutdown", "auto", "flush", "keep")
	c.FlushOnShutdown = onShutdown == "flush" || onShutdown == "auto" && !c.HasState()
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func parseTopic(text string) (string, error) {
	if !topicName.MatchString(text) || text == "." || text == ".." {
		return "", errors.New("is not a topic name: use up to 249 letters, digits, dots, dashes and underscores")
	}
	return text, nil
}

// parseAddress returns the empty string for off.
func parseAddress(text string) (string, error) {
	if strings.EqualFold(text, off) {
		return "", nil
	}
	_, port, splitErr := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); splitErr != nil || portErr != nil {
		return "", errors.New("is not a host and port: write it as 127.0.0.1:4196")
	}
	return text, nil
}
