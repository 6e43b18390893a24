package cli

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/yarn-authzd/authzd/internal/format/text"
)

// printJSON writes one value, indented.
func printJSON(w io.Writer, value any) error {
	data, err := json.Marshal(value, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	if err == nil {
		_, err = w.Write(append(text.PrintableJSON(data), '\n'))
	}
	return err
}
