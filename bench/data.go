package main

import (
	"bytes"
	"fmt"
	"log"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/oklog/ulid/v2"
)

// The artifact "lake" has a thousand days by a thousand regions, less one
// partition on every tenth day. New partitions go to freshArtifact.
const (
	side      = 1000
	gapEvery  = 10
	batchSize = 1000
)

var days, regions = func() (days, regions []string) {
	for i := range 20 * side {
		days = append(days, time.Date(2023, 1, 1+i, 0, 0, 0, 0, time.UTC).Format(time.DateOnly))
	}
	for i := range side {
		regions = append(regions, fmt.Sprintf("r%04d", i))
	}
	return days, regions
}()

func isGap(day, region int) bool { return day%gapEvery == 0 && region == day }

func landedPartition(random *rand.Rand) (day, region int) {
	for {
		if day, region = random.IntN(side), random.IntN(side); !isGap(day, region) {
			return day, region
		}
	}
}

// appendPublish names its version with a ULID, as the clients do so that a retry is safe.
func appendPublish(dst []byte, artifact string, day, region int) []byte {
	for _, part := range [...]string{
		`{"type":"publish","artifact":"`, artifact, `","version":"`, ulid.Make().String(), `","partitions":{"date":"`, days[day], `","region":"`, regions[region],
		`"},"uri":"s3://lake/`, artifact, "/date=", days[day], "/region=", regions[region], `/part-0000.parquet"}`,
	} {
		dst = append(dst, part...)
	}
	return dst
}

func appendRepublish(dst []byte, _ *client, random *rand.Rand) []byte {
	day, region := landedPartition(random)
	return appendPublish(dst, "lake", day, region)
}

var freshArtifact = fmt.Sprint("fresh-", time.Now().Unix())

// appendNew fills freshArtifact day by day, separately on each server.
func appendNew(dst []byte, c *client, _ *rand.Rand) []byte {
	n := int(filled[c.host].Add(1))
	return appendPublish(dst, freshArtifact, n/side, n%side)
}

var filled = map[string]*atomic.Int64{}

func batchOf(count int, item func(dst []byte, i int) []byte) []byte {
	batch := append(make([]byte, 0, 200*count), '[')
	for i := range count {
		if longer := item(batch, i); len(longer) > len(batch) {
			batch = append(longer, ',')
		}
	}
	return append(bytes.TrimSuffix(batch, []byte(",")), ']')
}

func declareLake(s *server) {
	s.post("/v1/events", `{"type":"declare","artifact":%q,"keys":{"date":"day","region":"string"}}`, freshArtifact)
	s.post("/v1/events", `{"type":"declare","artifact":"lake","keys":{"date":{"kind":"day","start":%q,"end":%q},"region":{"kind":"static","keys":["%s"]}}}`,
		days[0], days[side], strings.Join(regions, `","`))
}

// fillLake gives a server the million partitions, if it lacks them.
func fillLake(s *server) {
	c := dial(s.url)
	defer c.close()
	if filled[c.host] = new(atomic.Int64); !s.fresh {
		return
	}
	log.Println("loading a million partitions into", s.Path)
	for day := range side {
		c.post("/v1/events/batch", batchOf(side, func(dst []byte, region int) []byte {
			if isGap(day, region) {
				return dst
			}
			return appendPublish(dst, "lake", day, region)
		}))
	}
	s.catchUp()
}
