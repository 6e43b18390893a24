// Package buildinfo says which authzd this is.
package buildinfo

import "runtime/debug"

// release is set by the release build, through the linker.
var release string

// Version is the release, or the module's version where Go knows it.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "development"
}
