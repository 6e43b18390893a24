// Package translate turns a policy's queue ACLs, denies and priority ACLs into
// Rego and its data.
//
// The Rego is the same for every policy, and lies in the rego folder. All that
// a policy says goes into Tables as data, so that no name can change what the
// Rego means.
package translate

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/yarn-authzd/authzd/entity"
)

// ChecksQuery returns the query that evaluates the input from Tables.Input to
// the list of checks for an action.
//
// Deprecated: Decide with package admission or authz.
func ChecksQuery(action entity.Action) string {
	return fmt.Sprintf("data.authzd.checks.needs[%q]", action)
}

//go:embed rego/*.rego
var files embed.FS

// Modules returns the Rego by file name.
func Modules() map[string]string {
	modules := map[string]string{}
	names, _ := fs.Glob(files, "rego/*.rego") // embedded, so there is nothing to fail
	for _, name := range names {
		if strings.HasSuffix(name, "_test.rego") {
			continue
		}
		content, _ := files.ReadFile(name)
		modules[path.Base(name)] = string(content)
	}
	return modules
}

// CheckModules returns the Rego that authzd itself evaluates. It leaves out the
// modules that resolve a request for a stock OPA.
func CheckModules() map[string]string {
	modules := Modules()
	delete(modules, "request.rego")
	delete(modules, "decision.rego")
	return modules
}
