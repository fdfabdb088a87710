// Package buildinfo tells the binaries their version.
package buildinfo

import "runtime/debug"

// version is stamped into releases with -ldflags -X.
var version string

// Version is the release's tag, or else what the Go toolchain recorded.
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
