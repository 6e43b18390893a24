package hadoop

import (
	"strconv"
	"strings"

	"github.com/yarn-authzd/authzd/policies/model"
)

// A config reads typed values from a table, and gathers what is wrong with them.
type config struct {
	*table
	errs  model.Errors
	names int // in the lists read so far
}

// A value is a property in force, with its variables expanded. The methods
// that read one take nil as unset.
type value struct {
	*property
	text string
}

func (c *config) get(key string) *value {
	p, ok := c.inForce[key]
	if !ok {
		return nil
	}
	text, err := c.expand(p)
	switch {
	case err != nil:
		c.errs.Add(p.at, "%s: %v", key, err)
		return nil
	case strings.Contains(text, "{{"):
		c.errs.Add(p.at, unrendered, "Jinja")
		return nil
	case strings.Contains(text, "<%"):
		c.errs.Add(p.at, unrendered, "ERB")
		return nil
	}
	return &value{p, text}
}

// counted returns a list of names, or nil once there are too many in all. A
// wildcard's template counts for each parent that it is read for.
func (c *config) counted(v *value) *value {
	if v == nil || c.names > model.MaxNames {
		return nil
	}
	if c.names += 1 + strings.Count(v.text, ",") + strings.Count(v.text, "\n") + strings.Count(v.text, "]"); c.names > model.MaxNames {
		c.fail(v, "takes the rules past the limit of %d names in all", model.MaxNames)
		return nil
	}
	return v
}

func (c *config) fail(v *value, format string, args ...any) {
	c.errs.Add(v.at, "%s "+format, append([]any{v.key}, args...)...)
}

// integer reads a number of so many bits, in decimal or as 0x….
func (c *config) integer(v *value, bits int) model.Setting[int64] {
	if v == nil {
		return model.Setting[int64]{}
	}
	digits, base := trim(v.text), 10
	if lower := strings.ToLower(digits); strings.HasPrefix(strings.TrimPrefix(lower, "-"), "0x") {
		digits, base = strings.Replace(lower, "0x", "", 1), 16
	}
	n, err := strconv.ParseInt(digits, base, bits)
	if err != nil {
		c.fail(v, "must be a whole number of up to %d bits, and is %.40q", bits, v.text)
		return model.Setting[int64]{}
	}
	return model.SetAt(n, v.at)
}

func (c *config) priority(v *value) model.Setting[int] {
	n := c.integer(v, 32)
	return model.Setting[int]{Value: int(n.Value), Set: n.Set, At: n.At}
}

// isTrue reads a switch as Hadoop does: anything but "true" leaves it off.
func (v *value) isTrue() bool {
	return v != nil && strings.EqualFold(trim(v.text), "true")
}

func (v *value) isBlank() bool {
	return v == nil || trim(v.text) == ""
}
