package yarnconfig

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Write prints properties as xml for yarn-site.xml, or as properties or json
// for a cluster manager.
func Write(w io.Writer, properties []Property, format string) error {
	var b strings.Builder
	switch format {
	case "xml":
		for _, p := range properties {
			fmt.Fprintf(&b, "<property>\n  <name>%s</name>\n  <value>%s</value>\n</property>\n", p.Name, html.EscapeString(p.Value))
		}
	case "properties":
		for _, p := range properties {
			fmt.Fprintf(&b, "%s=%s\n", p.Name, p.Value)
		}
	case "json":
		object := map[string]string{}
		for _, p := range properties {
			object[p.Name] = p.Value
		}
		return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), object, json.Deterministic(true))
	default:
		return fmt.Errorf("--format is %.40q: want xml, properties or json", format)
	}
	_, err := io.WriteString(w, b.String())
	return err
}
