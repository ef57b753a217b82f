package commands

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/cli/internal/browsertest"
)

// These check that the page's tables can be read at 1280 px.

func treeFoldsSortsAndFilters(t *testing.T, p *browsertest.Page, url string) {
	p.Open(url + "#tab=regions")
	assert.Equal(t, []string{
		"Region", "Count", "Time", "In CUDA", "% in CUDA", "Blocked", "GPU busy", "GPU idle", "Kernels", "Compute", "Hidden", "Exposed", "Copies",
	}, inSight(p, "#regions th"))
	require.Equal(t, []string{"step", "backward", "forward", layerName(0), layerName(1)}, firstCells(p, "#regions"), "the longest first")

	p.Click("#regions tbody tr:nth-child(3) .fold")
	assert.Equal(t, []string{"step", "backward", "forward"}, firstCells(p, "#regions"))
	p.Click("#regions_by-kernels")
	assert.Equal(t, []string{"step", "forward", "backward"}, firstCells(p, "#regions"))
	p.Type("#filter", "LAYER_1 ")
	assert.Equal(t, []string{"step", "forward", layerName(1)}, firstCells(p, "#regions"))
}

// shownText is JavaScript for a function that returns the characters of an element that no edge hides.
const shownText = `(element) => {
	let text = "";
	const [nodes, range] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), new Range()];
	while (nodes.nextNode()) for (let i = 0; i < nodes.currentNode.length; i++) {
		range.setStart(nodes.currentNode, i);
		range.setEnd(nodes.currentNode, i + 1);
		const {right} = range.getBoundingClientRect();
		let isShown = right > 0;
		for (let e = nodes.currentNode.parentElement; e; e = e.parentElement)
			if (getComputedStyle(e).overflowX != "visible") isShown &&= right <= e.getBoundingClientRect().left + e.clientLeft + e.clientWidth + 0.5;
		if (isShown) text += nodes.currentNode.data[i];
	}
	return text;
}`

func longNamesStayApart(t *testing.T, p *browsertest.Page, url string) {
	p.Open(url + "#tab=regions&region=node:0")
	shown := browsertest.Evaluate[[]string](p,
		`[...regions.querySelectorAll("td.name")].filter((e) => e.textContent.includes("layer_")).map(%s)`, shownText)
	require.Len(t, shown, 2)
	assert.Less(t, len(shown[0]), len(layerName(0)), "there is no room for all of it")
	assert.Contains(t, shown[0], "r_0")
	assert.Contains(t, shown[1], "r_1")
}

func noNumberIsCutOff(t *testing.T, p *browsertest.Page, url string) {
	for _, tab := range []string{"kernels", "regions"} {
		p.Open(url + "#region=node:0&tab=" + tab)
		assert.Empty(t, browsertest.Evaluate[[]string](p, `
			[...document.querySelectorAll("main td:not(.name), .figures dd, #extent, #kernel-total")]
			.filter((e) => e.checkVisibility() && (%s)(e) != e.textContent).map((e) => e.textContent)`, shownText), tab)
	}
	require.NotContains(t, inSight(p, "#regions th"), "Copies")
	p.Click("#columns")
	assert.Empty(t, p.Texts("#regions [hidden]:not(.more)"), "the columns that were left out can be had")
}

func onlyTimesAreEstimates(t *testing.T, p *browsertest.Page, url string) {
	p.Open(url + "#tab=kernels")
	assert.Regexp(t, `^[\d,]+ kernels, ~`, p.Texts("#kernel-total")[0])
	assert.Regexp(t, `^[\d,]+ ~`, strings.Join(p.Rows("#kernels")[0][2:4], " "))
	assert.Regexp(t, `^±[\d.]+%$`, p.Rows("#kernels")[0][4])
	assert.Contains(t, p.Texts("#kernel-total")[0], "with no time")
	p.Open(url + "#tab=regions")
	assert.Contains(t, p.Texts("#regions th"), "Kernel time")
}
