package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// A Line is one line of a stream, with the white space around it removed.
type Line struct {
	Number int
	// Text is valid until the next line is read.
	Text []byte
	// Err is set for a line that is too long or is not text, after which reading
	// goes on, and for a failed read, after which it ends.
	Err error
}

// Lines streams the lines of r that are not blank, as JSON Lines needs them.
// It holds at most limit bytes of a line in memory. It yields each line as soon
// as it has ended, so a program can write a request and wait for the answer.
func Lines(r io.Reader, limit int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		in := bufio.NewReaderSize(NewReader(r), limit+len("\r\n"))
		for number := 1; ; number++ {
			content, err := in.ReadSlice('\n')
			line := newLine(number, content, limit)
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = in.ReadSlice('\n') // skips the rest of a line that is too long
			}
			if err != nil && !errors.Is(err, io.EOF) {
				line = Line{Number: number, Err: err}
			}
			blank := len(line.Text) == 0 && line.Err == nil
			if !blank && !yield(line) {
				return
			}
			if err != nil {
				return
			}
		}
	}
}

func newLine(number int, content []byte, limit int) Line {
	// Files that were joined with cat have a byte-order mark in the middle.
	trimmed := bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\ufeff")))
	switch {
	case bytes.IndexByte(trimmed, 0) >= 0:
		return Line{Number: number, Err: &EncodingError{Line: number}}
	case bytes.IndexByte(trimmed, '\r') >= 0:
		return Line{Number: number, Err: errors.New("a carriage return has no line feed after it; end each line with LF or CRLF")}
	case len(bytes.TrimSuffix(bytes.TrimSuffix(content, []byte("\n")), []byte("\r"))) > limit:
		return Line{Number: number, Err: fmt.Errorf("the line is longer than %d bytes", limit)}
	default:
		return Line{Number: number, Text: trimmed}
	}
}
