// Package progress shows how far a long job has come, on a terminal only.
package progress

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// interval is the time between two drawings, and before the first, so that a
// quick job shows nothing.
const interval = 200 * time.Millisecond

// A Line is one line that is drawn over and over. A nil Line draws nothing. It
// is not safe for concurrent use.
type Line struct {
	w     io.Writer
	label string
	last  time.Time
	drawn bool
}

// New returns a line that begins with label, or nil unless w is a terminal.
func New(w io.Writer, label string) *Line {
	if !IsTerminal(w) {
		return nil
	}
	return &Line{w: w, label: label, last: time.Now()}
}

// IsTerminal reports whether w is a terminal on which a line can be redrawn.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Set says that done of total items are done. A total of 0 is unknown. It is
// cheap enough to call for each item.
func (l *Line) Set(done, total int64) {
	if l == nil || time.Since(l.last) < interval {
		return
	}
	l.last, l.drawn = time.Now(), true
	if total > 0 {
		fmt.Fprintf(l.w, "\r%s: %d of %d (%d%%)\x1b[K", l.label, done, total, 100*done/total)
	} else {
		fmt.Fprintf(l.w, "\r%s: %d\x1b[K", l.label, done)
	}
}

// Clear wipes the line. Call it before other output to the terminal, and at the end.
func (l *Line) Clear() {
	if l != nil && l.drawn {
		l.drawn = false
		fmt.Fprint(l.w, "\r\x1b[K")
	}
}
