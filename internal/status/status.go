// Package status serves a read-only page about one running event_window.
package status

import (
	"encoding/json"
	"net"
	"net/http"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
)

// Subject is what the page describes.
type Subject interface {
	Report() driver.Report
	// Inspect lends each engine in turn, and books no event meanwhile.
	Inspect(look func(*engine.Engine))
}

// Serve listens on cfg.StatusAddress until stop is called.
func Serve(cfg *config.Config, _ string, subject Subject) (stop func(), err error) {
	listener, err := net.Listen("tcp", cfg.StatusAddress)
	if err != nil {
		return nil, err
	}
	server := &http.Server{ReadHeaderTimeout: 5 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"reason": subject.Report().Reason.Text})
	})}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}
