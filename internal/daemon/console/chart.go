package console

import (
	"fmt"
	"slices"
	"time"

	"github.com/yarn-authzd/authzd/entity"
	"github.com/yarn-authzd/authzd/internal/audit/query"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

const (
	maxColumns = 60
	minColumns = 12
	day        = 24 * time.Hour
)

// steps are the widths of a column. Each divides the next, so columns can be merged.
var steps = []time.Duration{
	time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour,
	day, 7 * day, 28 * day, 364 * day, 3640 * day,
}

func stepFor(span, least time.Duration) time.Duration {
	return steps[slices.IndexFunc(steps, func(step time.Duration) bool { return step >= least && span/step < maxColumns })]
}

// verdicts are in the order of counts.
var verdicts = words([]entity.Verdict{entity.Allowed, entity.Adjusted, entity.Denied})

func counts(v query.Verdicts) []int64 { return []int64{v.Allowed, v.Adjusted, v.Denied} }

func total(v query.Verdicts) int64 { return v.Allowed + v.Adjusted + v.Denied }

// wholePercent never rounds some to none, or most to all.
func wholePercent(part, whole int64) string {
	switch share := 100 * float64(part) / float64(whole); {
	case share > 0 && share < 1:
		return "<1%"
	case share > 99 && share < 100:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", share)
	}
}

// A chart is stacked columns. Its lengths are in percent, so that it fits any width with its text unscaled.
type chart struct {
	Step          string
	Columns       []column
	Times, Levels []tick
}

type column struct {
	query.Period
	X, Width, URL string
	Blocks        []block
}

type block struct{ Verdict, Y, Height string }

// newChart draws periods, of which there is at least one.
func newChart(periods []query.Period, least time.Duration, with func(...string) string) *chart {
	step := stepFor(periods[len(periods)-1].Start.Sub(periods[0].Start), least)
	seconds := int64(step / time.Second)
	slot := func(p query.Period) int64 { return p.Start.Unix() / seconds }
	last := slot(periods[len(periods)-1])
	start := min(slot(periods[0]), last-minColumns+1)
	merged := make([]query.Verdicts, last-start+1)
	var highest int64
	for _, p := range periods {
		m := &merged[slot(p)-start]
		m.Allowed, m.Adjusted, m.Denied = m.Allowed+p.Allowed, m.Adjusted+p.Adjusted, m.Denied+p.Denied
		highest = max(highest, total(*m))
	}

	c := &chart{Step: text.FormatSeconds(seconds)}
	level := levelFor(highest)
	top := (highest + level - 1) / level * level
	for n := int64(0); n <= top; n += level {
		c.Levels = append(c.Levels, tick{percent(float64(top-n), float64(top)), compact(n)})
	}
	width, every := float64(len(merged)), labelEvery(len(merged), step)
	for i, m := range merged {
		from := time.Unix((start+int64(i))*seconds, 0).UTC()
		if (start+int64(i))%every == 0 && i < len(merged)*19/20 {
			c.Times = append(c.Times, tick{percent(float64(i), width), timeLabel(from, step)})
		}
		if total(m) > 0 {
			c.Columns = append(c.Columns, column{
				Period: query.Period{Start: from, Verdicts: m}, Blocks: stack(m, float64(top)),
				X: percent(float64(i)+0.12, width), Width: percent(0.76, width),
				URL: with("since", from.Format(time.RFC3339), "until", from.Add(step).Format(time.RFC3339)),
			})
		}
	}
	return c
}

// stack puts denials on the baseline, where they are easiest to compare, and
// keeps one in a million visible.
func stack(v query.Verdicts, top float64) (blocks []block) {
	y := top
	for i, n := range slices.Backward(counts(v)) {
		if n > 0 {
			height := max(float64(n), top/100)
			y -= height
			blocks = append(blocks, block{verdicts[i], percent(y, top), percent(height, top)})
		}
	}
	return blocks
}

// levelFor returns a round distance for up to four grid lines.
func levelFor(highest int64) int64 {
	for power := int64(1); ; power *= 10 {
		for _, factor := range []int64{1, 2, 5} {
			if 4*factor*power >= highest {
				return factor * power
			}
		}
	}
}

func compact(n int64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%gM", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%gk", float64(n)/1e3)
	default:
		return number(n)
	}
}

// labelEvery spaces the times at a round distance that fits a narrow screen.
func labelEvery(columns int, step time.Duration) int64 {
	least := int64(columns+4) / 5
	for _, round := range steps {
		for _, every := range []int64{int64(round / step), 2 * int64(round/step)} {
			if every >= least {
				return every
			}
		}
	}
	return least
}

func timeLabel(t time.Time, step time.Duration) string {
	switch {
	case step >= 28*day:
		return t.Format("Jan 2006")
	case t.Hour() == 0 && t.Minute() == 0:
		return t.Format("2 Jan")
	default:
		return t.Format("15:04")
	}
}
