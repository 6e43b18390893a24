package plugins

import (
	"bytes"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-json-experiment/json"
)

const (
	maxLogLineBytes = 64 << 10
	linesKept       = 20
)

// A logWriter turns what a plugin writes into records of the host's log.
type logWriter struct {
	logger *slog.Logger

	mu      sync.Mutex
	partial []byte
	first   []string
}

func (w *logWriter) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for piece := range bytes.Lines(data) {
		w.partial = append(w.partial, piece...)
		if piece[len(piece)-1] == '\n' || len(w.partial) >= maxLogLineBytes {
			w.log(bytes.TrimSpace(w.partial))
			w.partial = w.partial[:0]
		}
	}
	return len(data), nil
}

// log keeps the level and attributes of a line from slog's JSON handler. Any
// other line is an attribute, which every handler quotes.
func (w *logWriter) log(line []byte) {
	if len(line) == 0 {
		return
	}
	var fields map[string]any
	_ = json.Unmarshal(line, &fields, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	message, structured := fields[slog.MessageKey].(string)
	if !structured {
		if len(w.first) < linesKept {
			w.first = append(w.first, string(line))
		}
		w.logger.Info("provider output", "line", string(line))
		return
	}
	var level slog.Level
	if name, ok := fields[slog.LevelKey].(string); ok {
		_ = level.UnmarshalText([]byte(name))
	}
	var attrs []slog.Attr
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != slog.MessageKey && key != slog.LevelKey && key != slog.TimeKey && key != "provider" {
			attrs = append(attrs, slog.Any(key, fields[key]))
		}
	}
	w.logger.LogAttrs(context.Background(), level, strings.Join(strings.Fields(message), " "), attrs...)
}

// firstWords is for the end of an error about a plugin that failed to start.
func (w *logWriter) firstWords() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.first) == 0 {
		return ""
	}
	return ": " + strings.Join(w.first, "\n")
}
