package api

import (
	"bytes"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// maxObjects bounds the JSON objects in one body. The largest snapshot has two for each leaf.
const maxObjects = 250_000

// checkCounts refuses a body with too many items before any is built, since the
// three bytes of an empty object can become a struct of hundreds. It leaves
// JSON that can't be read to the parser, which words the error.
func checkCounts(body []byte, maxItems int64) error {
	const listDepth = 2 // within the body's own object
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body))
	for objects := 0; ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // see above
		}
		if token.Kind() == '{' {
			objects++
		}
		if objects > maxObjects {
			return refuse(http.StatusRequestEntityTooLarge, "the body has more JSON objects than the limit of %d", maxObjects)
		}
		if decoder.StackDepth() < listDepth {
			continue
		}
		if kind, items := decoder.StackIndex(listDepth); kind == '[' && items > maxItems {
			list, _, _ := strings.Cut(string(decoder.StackPointer()[1:]), "/")
			return refuse(http.StatusRequestEntityTooLarge, "there are more %.64s than the limit of %d in one call", list, maxItems)
		}
	}
}
