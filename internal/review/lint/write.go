package lint

import (
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/yarn-authzd/authzd/internal/format/buildinfo"
	"github.com/yarn-authzd/authzd/internal/format/text"
)

// WriteText writes findings for a person.
func WriteText(w io.Writer, findings []Finding, silenced int) error {
	var b strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&b, "%s: %s: %s [%s]\n  fix: %s\n", text.Printable(f.At().String()), f.Severity, text.Printable(f.Message), f.Code, text.Printable(f.Fix))
	}
	switch len(findings) {
	case 0:
		b.WriteString("no findings")
	case 1:
		b.WriteString("1 finding")
	default:
		fmt.Fprint(&b, len(findings), " findings")
	}
	if silenced > 0 {
		fmt.Fprintf(&b, " (%d silenced)", silenced)
	}
	_, err := fmt.Fprintln(w, b.String())
	return err
}

// SARIF returns a SARIF 2.1.0 log, ready to be written as JSON.
func SARIF(findings []Finding) any {
	type object = map[string]any
	described, results := []object{}, []object{}
	for _, rule := range rules {
		described = append(described, object{
			"id": rule.Code, "shortDescription": object{"text": rule.Summary}, "defaultConfiguration": object{"level": rule.Severity},
		})
	}
	// SARIF reads brackets as links and braces as placeholders.
	plain := strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")
	for _, f := range findings {
		uri := url.URL{Path: filepath.ToSlash(f.File)}
		if filepath.IsAbs(f.File) {
			uri.Scheme = "file"
		}
		results = append(results, object{
			"ruleId": f.Code, "ruleIndex": slices.Index(rules, f.Code.rule()), "level": f.Severity,
			"message": object{"text": plain.Replace(f.Message + ". Fix: " + f.Fix)},
			"locations": []object{{"physicalLocation": object{
				"artifactLocation": object{"uri": uri.String()}, "region": object{"startLine": max(f.Line, 1)},
			}}},
		})
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{"tool": object{"driver": object{"name": "authzd", "version": buildinfo.Version(), "rules": described}}, "results": results}},
	}
}
