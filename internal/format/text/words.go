package text

import (
	"bytes"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Closest returns the choice that word is most likely a typo for, or "".
func Closest(word string, choices []string) string {
	if word == "" || len(word) > 256 {
		return ""
	}
	word = strings.ToLower(word)
	best, bestDistance := "", max(2, len(word)/4)+1
	for _, choice := range choices {
		lower := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 3 && len(lower) >= 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower)) {
			distance = min(distance, 2)
		}
		if distance < bestDistance && distance < len(word) {
			best, bestDistance = choice, distance
		}
	}
	return best
}

// DidYouMean returns `; did you mean "x"?` to end an error with, or "".
func DidYouMean(word string, choices []string) string {
	if closest := Closest(word, choices); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

// A Suggester is DidYouMean for an input that may have many unknown names and many
// known ones. It stops suggesting once it has compared so many pairs that the
// wait would be noticed. Its zero value is ready to use.
type Suggester struct {
	compared int
}

// DidYouMean returns `; did you mean "x"?` to end an error with, or "".
func (s *Suggester) DidYouMean(word string, choices iter.Seq[string]) string {
	const maxComparisons = 100_000
	if s.compared >= maxComparisons {
		return ""
	}
	sorted := slices.Sorted(choices)
	s.compared += len(sorted)
	return DidYouMean(word, sorted)
}

// Printable escapes control and invisible characters, so that a name can't
// move a terminal's cursor or forge a line.
func Printable(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unicode.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// PrintableJSON is Printable for JSON text, whose meaning it keeps. JSON itself
// escapes only the controls of ASCII, and leaves U+009B and U+202E as they are.
func PrintableJSON(document []byte) []byte {
	unsafe := func(r rune) bool {
		return r >= unicode.MaxASCII && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
	}
	mayBeUnsafe := slices.ContainsFunc(document, func(b byte) bool { return b >= unicode.MaxASCII })
	if !mayBeUnsafe || !bytes.ContainsFunc(document, unsafe) {
		return document
	}
	var escaped []byte
	for _, r := range string(document) {
		if !unsafe(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// Invisible reports whether r looks like a plain space or like nothing, as in
// text that was copied from a web page. Joiners are part of many scripts.
func Invisible(r rune) bool {
	return r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) && !unicode.Is(unicode.Join_Control, r))
}

// List joins words as prose does: "a", "a or b", "a, b or c".
func List(words []string, conjunction string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " " + conjunction + " " + words[len(words)-1]
}

// ListFirst joins the first words with "and", and counts the rest. It never
// writes "1 more", since the word itself is as short.
func ListFirst(words []string, most int) string {
	if len(words) > most+1 {
		words = append(slices.Clone(words[:most]), fmt.Sprint(len(words)-most, " more"))
	}
	return List(words, "and")
}
