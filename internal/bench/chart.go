package main

import (
	"bytes"
	"fmt"
	"html"
	"time"
)

// drawChart returns an SVG with a group of bars for each phase, each group to its own scale.
func drawChart(about string, results []result) []byte {
	const width, margin, barsAt, longestBar, lineHeight = 720, 20, 110, 380, 24
	var body bytes.Buffer
	y := margin
	text := func(x int, style, content string) {
		fmt.Fprintf(&body, "<text x=\"%d\" y=\"%d\"%s>%s</text>\n", x, y+15, style, html.EscapeString(content))
	}
	for _, phase := range phases {
		text(margin, ` font-weight="bold"`, phase.name)
		y += lineHeight
		var slowest time.Duration
		for _, r := range results {
			slowest = max(slowest, phase.of(r).time)
		}
		for i, r := range results {
			s := phase.of(r)
			text(margin, "", r.name)
			if s.time == 0 {
				text(barsAt, ` fill="#57606a"`, "has no index to build")
			} else {
				length, fill, label := max(int(longestBar*s.time/slowest), 1), "#0b6bcb", s.printedTime()
				if i > 0 {
					fill, label = "#aab2bd", fmt.Sprintf("%s, %.1f times as long", label, float64(s.time)/float64(phase.of(results[0]).time))
				}
				fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"18\" fill=\"%s\"/>\n", barsAt, y+1, length, fill)
				text(barsAt+length+8, "", label)
			}
			y += lineHeight
		}
		y += lineHeight / 2
	}
	text(margin, ` font-size="12" fill="#57606a"`, "Medians; "+about)
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="14" fill="#1f2328">
<title>The time to look up one GUID, and to build the index</title>
<rect width="100%%" height="100%%" fill="white"/>
%[3]s</svg>
`, width, y+2*margin, &body)
}
