package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

var lakePartitions = flag.Int("partitions", 100_000, "partitions of the table that lake syncs")

const filesPerPartition = 10

var lakeWritten = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func lakeFolder(partition int) string {
	return fmt.Sprintf("date=%s/region=r%03d", lakeWritten.AddDate(-10, 0, partition/100).Format(time.DateOnly), partition%100)
}

func lakeFile(file int) string {
	return fmt.Sprintf("part-%05d-3935a07c-416b-4344-ad97-2a38342ee2fc.c000.snappy.parquet", file)
}

// lakeSync times a sync that finds no change, beside a listing of the same names, sizes and times that does nothing with them.
func lakeSync() {
	s := startLedger("lake")
	defer s.stop(syscall.SIGTERM)
	bucket := httptest.NewServer(http.HandlerFunc(serveLakeListing))
	defer bucket.Close()
	sync := func(artifact, location, want string) (time.Duration, int64) {
		command := exec.Command(binary("ledgerctl"), "sync", artifact, location, "--settle", "0", "--url", s.url)
		command.Env = []string{"AWS_ENDPOINT_URL=" + bucket.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_EC2_METADATA_DISABLED=true"}
		command.Stderr = os.Stderr
		started := time.Now()
		if output := must(command.Output()); !bytes.Contains(output, []byte(want)) {
			panic(fmt.Sprintf("no %q in: %s", want, output))
		}
		return time.Since(started), command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	}
	heading(fmt.Sprintf("A sync of %s partitions and %s files", perSecond(float64(*lakePartitions)), perSecond(float64(*lakePartitions*filesPerPartition))),
		"Where", "First sync", "Bare listing", "Sync without a change", "Ratio", "Its peak memory")
	measure := func(name, location string, list func()) {
		first, _ := sync(name, location, "synced")
		s.catchUp()
		var listings, syncs []time.Duration
		var peak int64
		for range *runs {
			awaitQuiet(10 * time.Second)
			started := time.Now()
			list()
			listings = append(listings, time.Since(started))
			took, memory := sync(name, location, fmt.Sprintf("0 new, 0 changed, 0 gone, %d unchanged", *lakePartitions))
			syncs, peak = append(syncs, took), max(peak, memory)
		}
		slices.Sort(listings)
		slices.Sort(syncs)
		listing, synced := listings[*runs/2], syncs[*runs/2]
		printRow(name, brief(first), brief(listing), brief(synced), fmt.Sprintf("%.2f", synced.Seconds()/listing.Seconds()), fmt.Sprint(peak, " MiB"))
	}
	if wanted("folder") {
		root := writeLake()
		measure("folder", root, func() { check(exec.Command("find", root, "-printf", `%p %s %T@\n`).Run()) })
	}
	if wanted("s3") {
		measure("s3", "s3://lake/t", func() { listBucket(bucket.Listener.Addr().String()) })
	}
}

// writeLake makes most files as hard links, which is several times as quick. Each partition has a file of its own to link to.
func writeLake() string {
	root := filepath.Join(workspace, fmt.Sprint("lake-", *lakePartitions))
	if _, err := os.Stat(root); err == nil {
		return root
	}
	log.Println("writing", root)
	for partition := range *lakePartitions {
		folder := filepath.Join(root+".part", lakeFolder(partition))
		check(os.MkdirAll(folder, 0o755))
		check(os.WriteFile(filepath.Join(folder, lakeFile(0)), nil, 0o644))
		for file := 1; file < filesPerPartition; file++ {
			check(os.Link(filepath.Join(folder, lakeFile(0)), filepath.Join(folder, lakeFile(file))))
		}
	}
	check(os.Rename(root+".part", root))
	syscall.Sync()
	return root
}

// serveLakeListing makes up each page as it is asked for. No real store answers as fast, so this is the hardest case for the ratio.
func serveLakeListing(w http.ResponseWriter, r *http.Request) {
	const pageSize = 1000
	from, _ := strconv.Atoi(r.FormValue("continuation-token"))
	total := *lakePartitions * filesPerPartition
	if r.FormValue("prefix") != "t/" {
		total = 0
	}
	page := fmt.Appendf(nil, "<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%d</NextContinuationToken>", from+pageSize < total, from+pageSize)
	for i := from; i < min(from+pageSize, total); i++ {
		page = fmt.Appendf(page, `<Contents><Key>t/%s/%s</Key><LastModified>2026-01-01T00:00:00.000Z</LastModified><ETag>"%032x"</ETag><Size>%d</Size><StorageClass>STANDARD</StorageClass></Contents>`,
			lakeFolder(i/filesPerPartition), lakeFile(i%filesPerPartition), i, 1<<20+i)
	}
	w.Header().Set("Content-Type", "application/xml")
	must(w.Write(append(page, "</ListBucketResult>"...)))
}

// listBucket uses the S3 library that ledgerctl does.
func listBucket(address string) {
	c := must(minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("bench", "bench", ""), Region: "us-east-1"}))
	count := 0
	for object := range c.ListObjectsIter(context.Background(), "lake", minio.ListObjectsOptions{Prefix: "t/", Recursive: true}) {
		check(object.Err)
		count++
	}
	if count != *lakePartitions*filesPerPartition {
		panic(fmt.Sprint("listed ", count, " files"))
	}
}
