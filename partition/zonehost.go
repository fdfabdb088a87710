package partition

import (
	"bufio"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // This makes zones work on hosts that have no zone files.
)

// lastRuleYear is how far daylight saving is followed; later times keep the
// offset in force when that year begins.
const lastRuleYear = 2400

var (
	zoneName    = regexp.MustCompile(`^[A-Z][\w+-]*(/[\w+-]+)*$`)
	ianaRelease = regexp.MustCompile(`^\d{4}[a-z]+`)

	hostRules sync.Map // name to *ZoneRules
)

func unknownZone(name string) error {
	return fmt.Errorf("unknown timezone %s; use an IANA name such as America/New_York", quote(name))
}

// checkZoneName refuses "Local" and the lower-case files beside the zones, such
// as "localtime", because they depend on the host.
func checkZoneName(name string) error {
	if name == "Local" || !zoneName.MatchString(name) {
		return unknownZone(name)
	}
	return nil
}

// HostZone reads a zone from $ZONEINFO, or else from this host's zone files, or
// else from the copy built into the program. The release of the data is one of
// IANA's, such as "2026c", the version of Go for the built-in copy, or empty.
func HostZone(name string) (rules *ZoneRules, release string, err error) {
	if err := checkZoneName(name); err != nil {
		return nil, "", err
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, "", unknownZone(name)
	}
	return NewZoneRules(location), hostRelease(name), nil
}

func cachedHostRules(name string) (*ZoneRules, error) {
	if rules, ok := hostRules.Load(name); ok {
		return rules.(*ZoneRules), nil
	}
	rules, _, err := HostZone(name)
	if err == nil {
		hostRules.Store(name, rules)
	}
	return rules, err
}

// NewZoneRules returns the rules of a location.
func NewZoneRules(location *time.Location) *ZoneRules {
	rules := new(ZoneRules)
	for t := MinTime.In(location); t.Year() < lastRuleYear; {
		_, seconds := t.Zone()
		rules.change(t.UnixMicro(), int64(seconds/60)*minute) // Key text shows offsets in whole minutes.
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) { // ZoneBounds stalls on the last day of a leap year.
			end = t.Add(24 * time.Hour)
		}
		t = end
	}
	return rules
}

// hostRelease looks for a zone where [time.LoadLocation] does, and names the release that it finds.
func hostRelease(name string) string {
	custom := os.Getenv("ZONEINFO")
	if strings.HasSuffix(custom, ".zip") {
		return ""
	}
	for _, folder := range []string{custom, "/usr/share/zoneinfo", "/usr/share/lib/zoneinfo", "/usr/lib/locale/TZ", "/etc/zoneinfo"} {
		if _, err := os.Stat(filepath.Join(folder, name)); folder == "" || err != nil {
			continue
		}
		for _, file := range []string{"tzdata.zi", "+VERSION"} {
			if release := ianaRelease.FindString(strings.TrimPrefix(firstLine(filepath.Join(folder, file)), "# version ")); release != "" {
				return release
			}
		}
		return ""
	}
	return runtime.Version()
}

// firstLine is empty for a file that cannot be read.
func firstLine(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	line, _ := bufio.NewReader(file).ReadString('\n')
	return line
}

// OlderRelease reports whether release a of the zone data is known to have come before b.
func OlderRelease(a, b string) bool {
	if version.IsValid(a) && version.IsValid(b) {
		return version.Compare(a, b) < 0
	}
	return ianaRelease.MatchString(a) && ianaRelease.MatchString(b) && a < b
}
