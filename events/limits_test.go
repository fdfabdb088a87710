package events

import "testing"

func TestLimitsAreWrittenForPeople(t *testing.T) {
	for _, c := range [][2]string{
		{FormatCount(0), "0"}, {FormatCount(999), "999"}, {FormatCount(-100), "-100"}, {FormatCount(MaxBackfill), "1,000,000"},
		{FormatBytes(0), "0 bytes"}, {FormatBytes(1500), "1,500 bytes"}, {FormatBytes(MaxRunKeyBytes), "768 KiB"}, {FormatBytes(int64(1 << 40)), "1,024 GiB"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
