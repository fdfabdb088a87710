package cli

import (
	"fmt"
	"strings"

	"github.com/partledger/partledger/events"
)

// impactLines gives an impact in all, then by artifact, and then its warnings.
func impactLines(impact *events.Impact) []string {
	total := "impact: " + effectText(impact.Effect)
	if impact.Partial {
		total += " (not counted in full)"
	}
	lines := []string{total}
	for _, effect := range impact.Artifacts {
		lines = append(lines, "  "+effect.Artifact+": "+effectText(effect.Effect))
	}
	for _, warning := range impact.Warnings {
		lines = append(lines, "warning: "+warning)
	}
	return lines
}

func effectText(effect events.Effect) string {
	var parts []string
	if effect.Missing > 0 {
		parts = append(parts, events.FormatCount(effect.Missing)+" more missing")
	} else if effect.Missing < 0 {
		parts = append(parts, events.FormatCount(-effect.Missing)+" fewer missing")
	}
	if effect.Stale > 0 {
		parts = append(parts, events.FormatCount(effect.Stale)+" stale")
	}
	if effect.Reruns > 0 {
		parts = append(parts, fmt.Sprintf("%s (%d of built outputs)", counted(effect.Runs, "run"), effect.Reruns))
	} else if effect.Runs > 0 {
		parts = append(parts, counted(effect.Runs, "run"))
	}
	if parts == nil {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// noteImpact tells the user of a verdict's impact, unless there is none to speak of.
func (a *app) noteImpact(impact *events.Impact) {
	if a.json || impact == nil || len(impact.Artifacts)+len(impact.Warnings) == 0 {
		return
	}
	for _, line := range impactLines(impact) {
		a.notef("%s", line)
	}
}
