// Package text deals with text as people really save and type it, so that
// every reader in authzd forgives and refuses the same things.
package text

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// An EncodingError says where a file stops being text.
type EncodingError struct {
	Line int
	Byte byte
}

func (e *EncodingError) Error() string {
	if e.Byte == 0 {
		return "the file has a NUL byte, so it is not text"
	}
	return fmt.Sprintf("the byte 0x%02X is not UTF-8; save the file as UTF-8", e.Byte)
}

// Decode returns a file's text with plain line feeds and no byte-order mark.
// It takes UTF-8 and UTF-16. Its error is an *EncodingError: guessing a legacy
// code page would silently change people's names.
func Decode(data []byte) (string, error) {
	if decoder := utf16Decoder(data); decoder != nil {
		decoded, _, err := transform.Bytes(decoder, data)
		if err != nil {
			return "", &EncodingError{Line: 1, Byte: data[0]}
		}
		data = decoded
	}
	s := strings.TrimPrefix(string(data), byteOrderMark)
	if strings.Contains(s, "\r") {
		s = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(s)
	}
	if utf8.ValidString(s) && !strings.Contains(s, "\x00") {
		return s, nil
	}
	at := 0
	for {
		r, size := utf8.DecodeRuneInString(s[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return "", &EncodingError{Line: LineAt(s, at), Byte: s[at]}
		}
		at += size
	}
}

// LineAt returns the line, counted from 1, of the byte at offset.
func LineAt(s string, offset int) int {
	return 1 + strings.Count(s[:min(offset, len(s))], "\n")
}

// utf16Decoder recognises UTF-16 by its mark, or by the zero half of a first
// character that is ASCII. It returns nil for anything else.
func utf16Decoder(head []byte) transform.Transformer {
	switch {
	case len(head) < 2:
		return nil
	case bytes.HasPrefix(head, []byte{0xFF, 0xFE}), head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case bytes.HasPrefix(head, []byte{0xFE, 0xFF}), head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	default:
		return nil
	}
}

// AsUTF8 streams UTF-8 or UTF-16 as UTF-8. It leaves a byte-order mark in place.
func AsUTF8(r io.Reader) *bufio.Reader {
	buffered := bufio.NewReaderSize(r, 64<<10)
	head, _ := buffered.Peek(2) // a read error comes again at the next read
	if decoder := utf16Decoder(head); decoder != nil {
		return bufio.NewReaderSize(transform.NewReader(buffered, decoder), 64<<10)
	}
	return buffered
}
