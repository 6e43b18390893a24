package console

import (
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/yarn-authzd/authzd/internal/format/text"
)

var functions = template.FuncMap{
	"address":  address,
	"bytes":    byteSize,
	"clip":     clip,
	"count":    count,
	"lifetime": lifetime,
	"lines":    func(s string) []string { return strings.Split(s, "\n") },
	"moment":   moment,
	"number":   number,
	"record":   func(place string) string { return "/decisions/" + url.PathEscape(place) },
	"short":    func(revision string) string { return fmt.Sprintf("%.12s", revision) },
	// show makes invisible characters visible, so that one name can't pass for another.
	"show": text.Printable,
}

// address builds a link from names and values, and leaves out the empty ones.
func address(path string, pairs ...string) string { return amend(path, nil, pairs...) }

// amend is address for a link that keeps a query, but for the given pairs.
func amend(path string, query url.Values, pairs ...string) string {
	values := url.Values{}
	maps.Copy(values, query)
	for pair := range slices.Chunk(pairs, 2) {
		values.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(values, func(_ string, value []string) bool { return value[0] == "" })
	if len(values) == 0 {
		return path
	}
	return path + "?" + values.Encode()
}

// clip is show for a place that has room for only so many characters.
func clip(most int, s string) string {
	if kept := fmt.Sprintf("%.*s", most, s); len(kept) < len(s) {
		s = kept + "…"
	}
	return text.Printable(s)
}

// number groups the digits of a count in threes.
func number(n any) string {
	digits := fmt.Sprint(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func count(n any, noun string) string {
	if number(n) != "1" {
		noun += "s"
	}
	return number(n) + " " + noun
}

func byteSize(n uint64) string {
	if n < 1<<30 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30))
}

func lifetime(seconds int64) string {
	if seconds <= 0 {
		return "unlimited"
	}
	return text.FormatSeconds(seconds)
}

func moment(t time.Time) string { return t.UTC().Format(time.DateTime) }

// percent is a length in SVG. The content policy allows no style attributes.
func percent(part, whole float64) string {
	return strconv.FormatFloat(100*part/whole, 'f', 2, 64) + "%"
}

func words[T ~string](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(value)
	}
	return list
}

// A few is the start of a list that may be too long to show.
type few[T any] struct {
	Shown []T
	More  int
}

func first[T any](most int, all []T) few[T] {
	return few[T]{all[:min(most, len(all))], max(0, len(all)-most)}
}

// add keeps the item if fewer than most are shown, and otherwise counts it.
func (f *few[T]) add(most int, item func() T) {
	if len(f.Shown) < most {
		f.Shown = append(f.Shown, item())
	} else {
		f.More++
	}
}
