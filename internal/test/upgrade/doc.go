// Package upgrade holds only tests, of what users have from an earlier release.
//
// `go test` opens the data folder and the backup in testdata/format1, which the
// programs of commit 90bb60a made. They are never made again: a later release
// gets a folder of its own. `make test-upgrade` builds those programs, and
// replaces them by today's under load.
package upgrade
