package workload

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"github.com/yarn-authzd/authzd/internal/text"
)

// Each of these takes nil for a key that is absent. They read a value as it
// was typed, so that the user 007 is not 7, and the time 10:30 is not 630.

func (p *parser) word(n *yaml.Node, key string) string {
	switch {
	case n == nil:
	case n.Kind != yaml.ScalarNode:
		p.fault(n, "%s takes one value", key)
	case isNull(n) || n.Value == "":
		p.fault(n, "%s has no value", key)
	case strings.ContainsAny(n.Value, "“”‘’"):
		p.fault(n, "%s has curly quotes, which YAML takes as part of %.64q", key, n.Value)
	default:
		return n.Value
	}
	return ""
}

// words takes a list, or one word alone.
func (p *parser) words(n *yaml.Node, key string) []string {
	if n == nil || isNull(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		if strings.Contains(n.Value, ",") {
			p.fault(n, "%s needs brackets around its list: [%.64s]", key, n.Value)
		}
		return []string{p.word(n, key)}
	}
	words, read := p.lists[n]
	if !read {
		for _, item := range n.Content {
			words = append(words, p.word(resolve(item), key))
		}
		p.lists[n] = words
	}
	return words
}

func (p *parser) number(n *yaml.Node, key string) *int {
	word := p.word(n, key)
	if word == "" {
		return nil
	}
	number, err := strconv.ParseInt(word, 10, 32)
	if err != nil {
		p.fault(n, "%s must be a whole number of 32 bits, not %.40q", key, word)
	}
	return new(int(number))
}

func (p *parser) flag(n *yaml.Node, key string) bool {
	switch word := p.word(n, key); strings.ToLower(word) {
	case "true", "yes", "on":
		return true
	case "", "false", "no", "off":
	default:
		p.fault(n, "%s must be true or false, not %.40q", key, word)
	}
	return false
}

func (p *parser) span(n *yaml.Node, key string) time.Duration {
	word := p.word(n, key)
	if word == "" {
		return 0
	}
	switch seconds, err := text.ParseSeconds(word); {
	case err != nil:
		p.fault(n, "%s: %v", key, err)
	case seconds == 0 || seconds > int64(maxSpan/time.Second):
		p.fault(n, "%s must be from 1s to ten years, not %s", key, word)
	default:
		return time.Duration(seconds) * time.Second
	}
	return 0
}

var clockTime = regexp.MustCompile(`^(\d{1,4}):([0-5]\d)(?::([0-5]\d))?$`)

// moment reads a time of the first day, a length of time after the start, or a
// full date and time.
func (p *parser) moment(n *yaml.Node, key string) time.Time {
	word := p.word(n, key)
	if word == "" {
		return time.Time{}
	}
	t, ok := parseStamp(word, p.start.Location())
	if match := clockTime.FindStringSubmatch(word); match != nil {
		part := func(i int) int {
			n, _ := strconv.Atoi(match[i]) // absent seconds are 0
			return n
		}
		year, month, day := p.start.Date()
		t, ok = time.Date(year, month, day, part(1), part(2), part(3), 0, p.start.Location()), true
	} else if seconds, err := text.ParseSeconds(word); err == nil {
		t, ok = p.start.Add(time.Duration(min(seconds, int64(2*maxSpan/time.Second)))*time.Second), true
	}
	switch {
	case !ok:
		p.fault(n, "%s: %.40q is not a time: write 14:30, 1h30m after the start, or 2026-01-05T14:30:00Z", key, word)
	case t.Before(p.start):
		p.fault(n, "%s: %s is before the start, %s", key, word, p.start.Format(time.RFC3339))
	case t.Sub(p.start) > maxSpan:
		p.fault(n, "%s: %s is more than ten years after the start", key, word)
	default:
		return t.In(p.start.Location())
	}
	return time.Time{}
}

// parseStamp reads a date, with or without a time, in zone unless it has its own.
func parseStamp(word string, zone *time.Location) (time.Time, bool) {
	word = strings.Replace(strings.ToUpper(word), " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, word, zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
