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
	// Err is set for a line that is too long, after which reading goes on, and
	// for a failed read, after which it ends.
	Err error
}

// Lines streams the lines of r that are not blank, as JSON Lines needs them.
// It takes the encodings and line ends that Decode takes, and holds at most
// limit bytes of a line in memory.
func Lines(r io.Reader, limit int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		scanner := lineScanner{in: AsUTF8(r), limit: limit}
		for number := 1; ; number++ {
			content, tooLong, err := scanner.next()
			// Files that were joined with cat have a mark in the middle.
			line := Line{Number: number, Text: bytes.TrimSpace(bytes.TrimPrefix(content, []byte(byteOrderMark)))}
			switch {
			case err != nil && !errors.Is(err, io.EOF):
				line.Text, line.Err = nil, err
			case tooLong:
				line.Text, line.Err = nil, fmt.Errorf("the line is longer than %d bytes", limit)
			}
			if (len(line.Text) > 0 || line.Err != nil) && !yield(line) || err != nil {
				return
			}
		}
	}
}

type lineScanner struct {
	in      *bufio.Reader
	limit   int
	line    []byte
	afterCR bool
}

// next never reads past a line's end, so that a program which writes a request
// and waits for the answer gets it.
func (s *lineScanner) next() (line []byte, tooLong bool, err error) {
	s.line = s.line[:0]
	for {
		if _, err := s.in.Peek(1); err != nil {
			return s.line, tooLong, err
		}
		chunk, _ := s.in.Peek(s.in.Buffered())
		end := bytes.IndexAny(chunk, "\r\n")
		secondHalf := s.afterCR && chunk[0] == '\n'
		s.afterCR = end >= 0 && chunk[end] == '\r'
		used := end + 1
		if end < 0 {
			end, used = len(chunk), len(chunk)
		}
		if tooLong = tooLong || len(s.line)+end > s.limit; !tooLong {
			s.line = append(s.line, chunk[:end]...)
		}
		_, _ = s.in.Discard(used) // these bytes are buffered
		if used > end && !secondHalf {
			return s.line, tooLong, nil
		}
	}
}
