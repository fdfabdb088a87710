//go:build !linux

package repair

// directFlag is empty: only Linux has a flag that opens a file past its cache.
const directFlag = 0
