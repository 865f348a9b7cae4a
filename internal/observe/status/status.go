// Package status serves a read-only page about one running event_window or event_sql, and the same facts as JSON.
//
// Both are rendered from one snapshot that all requests share, so the pipeline
// pays the same whether one person watches or a thousand. With nobody watching
// it pays nothing. The page's script only fetches the page again.
package status

import (
	"embed"
	"net"
	"net/http"
	"strconv"
	"time"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
)

//go:embed web
var web embed.FS

const (
	policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
	// answerEvery spaces out answers, or a client in a tight loop would take a core from the pipeline.
	answerEvery = 5 * time.Millisecond
)

// Subject is what the page describes.
type Subject interface {
	Report() driver.Report
	// Inspect lends each engine in turn, and books no event meanwhile.
	Inspect(look func(engine.View))
}

// Serve listens on cfg.StatusAddress until stop is called.
func Serve(cfg *config.Config, label string, subject Subject) (stop func(), err error) {
	listener, err := net.Listen("tcp", cfg.StatusAddress)
	if err != nil {
		return nil, err
	}
	snapshots := &cache{config: &cfg.Engine, label: label, subject: subject}
	if cfg.ShowValues {
		snapshots.values = &valueFinder{config: cfg, subject: subject}
	}
	server := &http.Server{
		Handler:     newHandler(snapshots),
		ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go func() { _ = server.Serve(listener) }()
	return func() {
		_ = server.Close()
		_ = listener.Close() // The server may not have taken it yet, and a reload wants the port at once.
	}, nil
}

func newHandler(c *cache) http.Handler {
	routes := http.NewServeMux()
	route := func(path, contentType string, content func() ([]byte, error)) {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			body, err := content()
			answer(w, contentType, body, err)
		})
	}
	routes.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		body, err := c.page(r)
		answer(w, "text/html; charset=utf-8", body, err)
	})
	routes.HandleFunc("GET /windows.json", c.values.serveJSON)
	route("/status.json", "application/json", c.json)
	for name, contentType := range map[string]string{
		"status.css": "text/css; charset=utf-8", "status.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml",
	} {
		route("/"+name, contentType, func() ([]byte, error) { return web.ReadFile("web/" + name) })
	}

	turns := time.Tick(answerEvery)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-turns:
		case <-r.Context().Done():
			return
		}
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		routes.ServeHTTP(w, r)
	})
}

func answer(w http.ResponseWriter, contentType string, body []byte, err error) {
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_, _ = w.Write(body)
}
