package yarnconfig

import (
	"fmt"
	"html"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Write prints properties as xml for yarn-site.xml, or in a cluster manager's form:
// properties, json, a classification for emr, or a configuration for ambari.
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
		return writeJSON(w, byName(properties))
	case "emr":
		return writeJSON(w, []any{map[string]any{"Classification": "yarn-site", "Properties": byName(properties)}})
	case "ambari":
		return writeJSON(w, map[string]any{"yarn-site": map[string]any{"properties": byName(properties)}})
	default:
		return fmt.Errorf("--format is %.40q: want xml, properties, json, emr or ambari", format)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func byName(properties []Property) map[string]string {
	object := map[string]string{}
	for _, p := range properties {
		object[p.Name] = p.Value
	}
	return object
}

func writeJSON(w io.Writer, value any) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  ")), value, json.Deterministic(true))
}
