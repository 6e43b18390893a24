package text

import (
	"fmt"
	"strings"
)

// MaxValues bounds a JSON or YAML document. A parsed value takes a hundred
// times the room of its text, so a limit on bytes is not enough.
const MaxValues = 4_000_000

// CheckValues refuses a document that may have too many values, before it is
// parsed. It counts the marks that begin one, also those inside strings.
func CheckValues(document string) error {
	values := strings.Count(document, ":") // a key, and below its value
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\n"} {
		values += strings.Count(document, mark)
	}
	if values > MaxValues {
		return fmt.Errorf("the file has more than the limit of %d values", MaxValues)
	}
	return nil
}
