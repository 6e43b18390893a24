// Package translate turns a policy's queue ACLs, denies and priority ACLs into
// Rego and its data.
//
// The Rego is the same for every policy, and lies in the rego folder. All that
// a policy says goes into Tables as data, so that no name can change what the
// Rego means.
package translate

import (
	"embed"
	"io/fs"
	"path"
)

// ChecksQuery evaluates the input that Tables.Input builds, to a list of checks.
const ChecksQuery = "data.authzd.checks.results"

//go:embed rego/*.rego
var files embed.FS

// Modules returns the Rego by file name.
func Modules() map[string]string {
	modules := map[string]string{}
	names, _ := fs.Glob(files, "rego/*.rego") // embedded, so there is nothing to fail
	for _, name := range names {
		content, _ := files.ReadFile(name)
		modules[path.Base(name)] = string(content)
	}
	return modules
}

// CheckModules returns only the Rego that ChecksQuery needs.
func CheckModules() map[string]string {
	modules := Modules()
	delete(modules, "request.rego")
	delete(modules, "decision.rego")
	return modules
}
