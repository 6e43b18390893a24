package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/yarn-authzd/authzd/internal/engine/tables"
	"github.com/yarn-authzd/authzd/policies/translate"
)

const dataFile = "data.json"

type regoView struct {
	Files []string
	File  string
	Lines []codeLine
	// More counts the lines that only the download has.
	More int
}

func regoPage(v *visit) error {
	modules := translate.Modules()
	view := regoView{Files: append(slices.Sorted(maps.Keys(modules)), dataFile), File: cmp.Or(v.query.Get("file"), "decision.rego")}
	if module, ok := modules[view.File]; ok {
		view.Lines = listing(module, 1, math.MaxInt, 0)
	} else if view.File == dataFile {
		data, err := generatedData(v)
		if err != nil {
			return err
		}
		view.Lines, view.More = listing(data, 1, linesOnPage, 0), max(0, countLines(data)-linesOnPage)
	} else {
		return refuse(http.StatusNotFound, "No file %.200q is generated.", view.File)
	}
	return v.show("rego", "Generated Rego", view)
}

func regoData(v *visit) error {
	data, err := generatedData(v)
	if err == nil {
		v.attach("application/json", dataFile)
		_, _ = v.w.Write([]byte(data)) // the reader may be gone
	}
	return err
}

func generatedData(v *visit) (string, error) {
	value, err := ast.JSON(tables.Of(v.policy).Data)
	if err != nil {
		return "", err
	}
	data, err := json.MarshalIndent(value, "", "  ")
	return string(data) + "\n", err
}
