package text_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/yarn-authzd/authzd/internal/format/text"
)

func savedAs(t *testing.T, clean string) map[string]string {
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		require.NoError(t, err)
		return encoded
	}
	return map[string]string{
		"clean":           clean,
		"byte-order mark": "\ufeff" + clean,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16LE":        utf16(unicode.LittleEndian),
		"UTF-16BE":        utf16(unicode.BigEndian),
	}
}

func TestEveryWayOfSavingReadsAlike(t *testing.T) {
	const clean = "ann\n\nzoë\nlast"
	for name, saved := range savedAs(t, clean) {
		t.Run(name, func(t *testing.T) {
			decoded, err := text.Decode([]byte(saved))
			require.NoError(t, err)
			assert.Equal(t, clean, decoded)

			var lines []string
			for line := range text.Lines(iotest.OneByteReader(strings.NewReader(saved)), 100) {
				require.NoError(t, line.Err)
				lines = append(lines, fmt.Sprint(line.Number, " ", string(line.Text)))
			}
			assert.Equal(t, []string{"1 ann", "3 zoë", "4 last"}, lines)
		})
	}
}

func TestDecodeDoesNotGuessACodePage(t *testing.T) {
	_, err := text.Decode([]byte("ann\nzo\xeb\n"))
	assert.Equal(t, &text.EncodingError{Line: 2, Byte: 0xEB}, err)
}

func TestUTF16WithNoMarkIsRefusedByName(t *testing.T) {
	for _, saved := range []string{"a\x00\n\x00", "\x00a\x00\n"} {
		_, err := text.Decode([]byte(saved))
		require.ErrorContains(t, err, "UTF-16 with no byte-order mark")
		lines := slices.Collect(text.Lines(strings.NewReader(saved), 100))
		require.NotEmpty(t, lines)
		assert.ErrorContains(t, lines[0].Err, "UTF-16 with no byte-order mark")
	}
}

func TestALoneCarriageReturnIsNeverMisread(t *testing.T) {
	decoded, err := text.Decode([]byte("ann\rbob"))
	require.NoError(t, err)
	assert.Equal(t, "ann\nbob", decoded, "it ends a line in XML and YAML")
	lines := slices.Collect(text.Lines(strings.NewReader("ann\rbob\r"), 100))
	require.Len(t, lines, 1)
	assert.ErrorContains(t, lines[0].Err, "end each line with LF or CRLF")
}

func TestLinesGoesOnAfterALongLine(t *testing.T) {
	var got []string
	for line := range text.Lines(strings.NewReader("12345\n"+strings.Repeat("x", 200_000)+"\nok\n"), 5) {
		got = append(got, fmt.Sprintf("%d %s %v", line.Number, line.Text, line.Err))
	}
	assert.Equal(t, []string{"1 12345 <nil>", "2  the line is longer than 5 bytes", "3 ok <nil>"}, got)
}

func TestSeconds(t *testing.T) {
	for written, seconds := range map[string]int64{"45s": 45, "1h30m": 5400, "7d": 604800, "1d1h1m1s": 90061, "0s": 0} {
		parsed, err := text.ParseSeconds(written)
		require.NoError(t, err)
		assert.Equal(t, seconds, parsed)
		assert.Equal(t, written, text.FormatSeconds(seconds))
	}
	for _, bad := range []string{"", "10", "1.5h", "-1h", "1M", "30m1h", "99999999999999999999d"} {
		_, err := text.ParseSeconds(bad)
		assert.Error(t, err, bad)
	}
}

func TestClosest(t *testing.T) {
	choices := []string{"max-priority", "min-priority", "user", "group"}
	for word, want := range map[string]string{"max-prio": "max-priority", "users": "user", "GROUP": "group", "colour": ""} {
		assert.Equal(t, want, text.Closest(word, choices), word)
	}
}

func TestPrintable(t *testing.T) {
	assert.Equal(t, `zoë\n\x1b[2J\u202e`, text.Printable("zoë\n\x1b[2J\u202e"))
}

func TestASuggesterStopsInTime(t *testing.T) {
	choices := slices.Values(append(slices.Repeat([]string{"other"}, 60_000), "user"))
	var suggester text.Suggester
	assert.Equal(t, `; did you mean "user"?`, suggester.DidYouMean("usr", choices))
	assert.NotEmpty(t, suggester.DidYouMean("usr", choices))
	assert.Empty(t, suggester.DidYouMean("usr", choices))
}
