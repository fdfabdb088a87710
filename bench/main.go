// Command bench times partledger beside a service on PostgreSQL that does the
// same job with the same durability, and prints the results as Markdown. It
// runs on Linux, from this folder:
//
//	go run . [-only REGEXP] [compare] [scale] [wide] [neighbours] [lake] [deadlines]
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

var (
	runs     = flag.Int("runs", 3, "runs of each row on each side; the median is reported")
	duration = flag.Duration("time", 5*time.Second, "length of one run")
	only     = flag.String("only", "", "run just the rows that match this `regexp`")
	versions = flag.Int("versions", 10_000_000, "versions that scale grows the ledger to")
	poolSize = flag.Int("pool", 16, "the baseline's connections to PostgreSQL")
	keep     = flag.String("dir", "", "keep data in this `folder`, and use what it holds; by default a temporary one")
	beside   = flag.String("stand-by", "", "only be the bystander of neighbours, for the server at this `url`")
)

// workspace holds the binaries and the data.
var workspace string

func main() {
	flag.Parse()
	log.SetFlags(log.Ltime)
	if *beside != "" {
		standBy(*beside)
		return
	}
	parts := flag.Args()
	if len(parts) == 0 {
		parts = []string{"compare", "scale", "wide", "neighbours", "lake", "deadlines"}
	}
	if workspace = *keep; workspace == "" {
		workspace = must(os.MkdirTemp("", "partledger-bench-"))
		defer func() { check(os.RemoveAll(workspace)) }()
	}
	check(os.MkdirAll(workspace, 0o755))
	check(os.Chmod(workspace, 0o755)) // PostgreSQL may run as another user
	build("..", "./cmd/...")

	if slices.Contains(parts, "compare") {
		build(".", "./baseline")
		compare()
	}
	if slices.Contains(parts, "scale") {
		scale()
	}
	if slices.Contains(parts, "wide") {
		wide()
	}
	if slices.Contains(parts, "neighbours") {
		neighbours()
	}
	if slices.Contains(parts, "lake") {
		lakeSync()
	}
	if slices.Contains(parts, "deadlines") {
		deadlines()
	}
}

func build(dir, packages string) {
	command := exec.Command("go", "build", "-o", binary("")+"/", packages)
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	check(command.Run())
}

func binary(name string) string { return filepath.Join(workspace, "bin", name) }

func wanted(row string) bool { return regexp.MustCompile(*only).MatchString(row) }

func heading(title string, columns ...any) {
	fmt.Printf("\n## %s\n\n", title)
	printRow(columns...)
	printRow(slices.Repeat([]any{"---"}, len(columns))...)
}

func printRow(cells ...any) {
	for _, cell := range cells {
		fmt.Printf("| %v ", cell)
	}
	fmt.Println("|")
}

// A benchmark that has gone wrong has nothing to report, so errors end it.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
