package browsertest

import (
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
)

// watch collects what a page should not have done.
type watch struct {
	own *url.URL

	mu              sync.Mutex
	faults, excused []string
}

func (w *watch) see(event any) {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		w.request(e.Request.URL)
	case *network.EventWebSocketCreated:
		w.request(e.URL)
	case *runtime.EventExceptionThrown:
		w.note("uncaught exception: " + e.ExceptionDetails.Text + describe(e.ExceptionDetails.Exception))
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "assert" {
			w.note("console error:" + describe(e.Args...))
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			w.note("console error: " + e.Entry.Text + " " + e.Entry.URL)
		}
	}
}

func describe(objects ...*runtime.RemoteObject) (text string) {
	for _, object := range objects {
		if object != nil {
			text += " " + object.Description + string(object.Value)
		}
	}
	return text
}

// request lets a file ask for nothing but itself, since it may be mailed alone.
func (w *watch) request(address string) {
	to, err := url.Parse(address)
	switch {
	case strings.HasPrefix(address, "data:"):
	case err == nil && to.Scheme == w.own.Scheme && to.Host == w.own.Host && (to.Scheme != "file" || to.Path == w.own.Path):
	default:
		w.note("request outside the page's origin: " + address)
	}
}

func (w *watch) note(fault string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.ContainsFunc(w.excused, func(part string) bool { return strings.Contains(fault, part) }) {
		w.faults = append(w.faults, fault)
	}
}

func (w *watch) excuse(part string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.excused = append(w.excused, part)
}

func (w *watch) take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	faults := w.faults
	w.faults = nil
	return faults
}
