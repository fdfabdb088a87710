package demo

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/partledger/partledger/events"
)

const day = 24 * time.Hour

// An incident is some hours of one region, from noon UTC some days ago. Noon
// falls on the same date in New York.
type incident struct {
	region         string
	daysAgo, hours int
}

var (
	// These clicks never came, so they are late, and so are their reports.
	outages = []incident{{"eu-north", 23, 58}, {"sa-east", 15, 5}, {"ap-east", 6, 2}, {"af-south", 4, 33}}
	// These clicks were corrected without firing a trigger, so their reports are stale.
	lateCorrections = []incident{{"us-west", 40, 50}, {"eu-west", 12, 76}, {"us-east", 12, 28}}
	// The report's worker cannot read these clicks, so their run fails.
	unreadable = incident{"ap-south", 9, 1}
)

// calendar places the story relative to the day on which the demo starts.
type calendar struct {
	// start is the first of a month, early enough that one whole month precedes every outage.
	start, today time.Time
}

func newCalendar(now time.Time) calendar {
	early := now.Add(-56 * day)
	return calendar{start: time.Date(early.Year(), early.Month(), 1, 0, 0, 0, 0, time.UTC), today: now.Truncate(day)}
}

func (c calendar) span(i incident) (from, to time.Time) {
	from = c.today.AddDate(0, 0, -i.daysAgo).Add(12 * time.Hour)
	return from, from.Add(time.Duration(i.hours) * time.Hour)
}

// near reports whether an hour of a region is within margin of any of the incidents.
func (c calendar) near(incidents []incident, region string, hour time.Time, margin time.Duration) bool {
	return slices.ContainsFunc(incidents, func(i incident) bool {
		from, to := c.span(i)
		return i.region == region && !hour.Before(from.Add(-margin)) && hour.Before(to.Add(margin))
	})
}

func publishClicks(hour time.Time, region string) *events.Publish {
	p := publish(clicks, "hour", hour.Format("2006-01-02T15"), "region", region)
	p.Attrs = map[string]string{"rows": strconv.Itoa(40_000 + rand.IntN(60_000))}
	return p
}

// arrivals publishes the hours, and weekdays' rates, that have ended since it was last called.
func (p *Pipeline) arrivals(now time.Time) (requests []events.Request) {
	for ; !p.next.Add(time.Hour).After(now); p.next = p.next.Add(time.Hour) {
		for _, region := range regions {
			if !p.near(outages, region, p.next, 0) {
				requests = append(requests, publishClicks(p.next, region))
			}
		}
		if weekday := p.next.Weekday(); p.next.Hour() == 16 && weekday != time.Saturday && weekday != time.Sunday {
			requests = append(requests, publish(rates, "date", p.next.Format(time.DateOnly)))
		}
	}
	return requests
}

// mishaps are the late corrections, two versions that fit no keys, and one that is withdrawn.
func (c calendar) mishaps() (requests []events.Request) {
	for _, late := range lateCorrections {
		for hour, end := c.span(late); hour.Before(end); hour = hour.Add(time.Hour) {
			corrected := publishClicks(hour, late.region)
			corrected.Quiet, corrected.Description = true, "Bot traffic removed"
			requests = append(requests, corrected)
		}
	}
	yesterday := c.today.Add(-day)
	leaky := publish(model)
	leaky.Version = events.NewID()
	return append(requests,
		publishClicks(yesterday, "us_east"),
		publish(rates, "date", "02/01/"+yesterday.Format("2006")),
		leaky, &events.Delete{Artifact: model, Version: leaky.Version, Reason: "trained on the test set"})
}

// correction republishes a past hour that has no part in any incident, so that those stay on show.
func (c calendar) correction() events.Request {
	incidents := slices.Concat(outages, lateCorrections, []incident{unreadable})
	for {
		hour, region := c.today.Add(-day-time.Duration(rand.IntN(50*24))*time.Hour), regions[rand.IntN(len(regions))]
		if !c.near(incidents, region, hour, day) {
			corrected := publishClicks(hour, region)
			corrected.Description = "Late events merged"
			return corrected
		}
	}
}
