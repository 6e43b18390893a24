// Package text deals with text as people really save and type it, so that
// every reader in authzd accepts and refuses the same things.
package text

import (
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// newDecoder is the one way in which bytes become text: UTF-8, or the encoding
// that a byte-order mark names. It removes the mark.
func newDecoder() transform.Transformer {
	return unicode.BOMOverride(transform.Nop)
}

// NewReader streams r as UTF-8 with no byte-order mark.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, newDecoder())
}

var lineFeeds = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// Decode returns the text of a file or a request body, with plain line feeds
// and no byte-order mark. Where the data is not text, the error is an
// *EncodingError: to guess an encoding would silently change people's names.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(newDecoder(), data)
	if err != nil {
		return "", err
	}
	content := lineFeeds.Replace(string(decoded))
	if err := validate(content); err != nil {
		return "", err
	}
	return content, nil
}

// An EncodingError says where a file stops being text.
type EncodingError struct {
	Line int
	Byte byte
}

func (e *EncodingError) Error() string {
	if e.Byte == 0 {
		return "there is a NUL byte, as in binary data or UTF-16 with no byte-order mark; save the file as UTF-8"
	}
	return fmt.Sprintf("the byte 0x%02X is not UTF-8; save the file as UTF-8", e.Byte)
}

func validate(content string) error {
	for offset, r := range content {
		invalid := r == utf8.RuneError && !strings.HasPrefix(content[offset:], string(utf8.RuneError))
		if r == 0 || invalid {
			return &EncodingError{Line: LineAt(content, offset), Byte: content[offset]}
		}
	}
	return nil
}

// LineAt returns the line, counted from 1, of the byte at offset.
func LineAt(s string, offset int) int {
	return 1 + strings.Count(s[:min(offset, len(s))], "\n")
}
