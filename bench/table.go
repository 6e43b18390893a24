package main

import (
	"fmt"
	"io"
	"strconv"
	"strings"
)

// A table prints Markdown, a row as soon as it is measured.
type table struct{ io.Writer }

func (t table) row(cells ...string) { fmt.Fprintln(t, "| "+strings.Join(cells, " | ")+" |") }

func (t table) header() {
	t.row("work", "authzd", "beside", "ratio")
	t.row("---", "---", "---", "---")
}

// span writes nanoseconds with about three digits.
func span(nanoseconds float64) string {
	switch {
	case nanoseconds < 1e6:
		return digits(nanoseconds/1e3) + " µs"
	case nanoseconds < 1e9:
		return digits(nanoseconds/1e6) + " ms"
	default:
		return digits(nanoseconds/1e9) + " s"
	}
}

func digits(n float64) string {
	switch {
	case n < 10:
		return strconv.FormatFloat(n, 'f', 2, 64)
	case n < 100:
		return strconv.FormatFloat(n, 'f', 1, 64)
	default:
		return thousands(n)
	}
}

func thousands(n float64) string {
	s := strconv.FormatFloat(n, 'f', 0, 64)
	for at := len(s) - 3; at > 0; at -= 3 {
		s = s[:at] + "," + s[at:]
	}
	return s
}

func (t timings) of(engines ...int) string {
	var cells []string
	for _, i := range engines {
		cells = append(cells, engineNames[i]+" "+span(t[i]))
	}
	return strings.Join(cells, ", ")
}
