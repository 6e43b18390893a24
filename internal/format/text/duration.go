package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var units = []struct {
	suffix  string
	seconds int64
}{{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}}

var durationPattern = regexp.MustCompile(`^(?:(\d{1,9})d ?)?(?:(\d{1,9})h ?)?(?:(\d{1,12})m ?)?(?:(\d{1,15})s)?$`)

// ParseSeconds reads a length of time such as 90s, 45m, 1h30m or 7d.
func ParseSeconds(s string) (int64, error) {
	match := durationPattern.FindStringSubmatch(s)
	if s == "" || match == nil {
		return 0, fmt.Errorf("%.40q is not a length of time: write whole days, hours, minutes or seconds, as in 7d, 1h30m or 90s", s)
	}
	var total int64
	for i, unit := range units {
		n, _ := strconv.ParseInt(match[i+1], 10, 64) // an absent part is 0
		total += n * unit.seconds
	}
	return total, nil
}

// FormatSeconds writes a length of time as ParseSeconds reads it.
func FormatSeconds(seconds int64) string {
	if seconds <= 0 {
		return strconv.FormatInt(seconds, 10) + "s"
	}
	var b strings.Builder
	for _, unit := range units {
		if n := seconds / unit.seconds; n > 0 {
			b.WriteString(strconv.FormatInt(n, 10) + unit.suffix)
		}
		seconds %= unit.seconds
	}
	return b.String()
}
