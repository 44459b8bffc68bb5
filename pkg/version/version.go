// Package version holds the release that a binary was built from.
package version

// Version is set by the linker; see LDFLAGS in the Makefile.
var Version = "v0.0.0-unknown"
