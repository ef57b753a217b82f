package commands_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// recordRun takes launches as "kernel/op/microseconds".
func recordRun(t *testing.T, run string) string {
	var launches []kernelLaunch
	for text := range strings.FieldsSeq(run) {
		parts := strings.Split(text, "/")
		us, err := strconv.ParseInt(parts[2], 10, 64)
		require.NoError(t, err)
		launches = append(launches, kernelLaunch{shape: namedShape(parts[0]), op: parts[1], ns: us * 1000})
	}
	return recordLaunches(t, launches...)
}

func TestDiffListsTheLargestChangeFirst(t *testing.T) {
	a := recordRun(t, "gemm/aten::mm/100 gemm/aten::mm/100 add/aten::add/80 old/aten::relu/7 fill/ProfilerStep#1/5")
	b := recordRun(t, "gemm/aten::mm/150 gemm/aten::mm/100 add/aten::add/20 fresh/aten::relu/9 fill/ProfilerStep#2/5")
	assert.Equal(t, []string{
		"add faster -60 -75 80 20", "gemm slower 50 25 100 125", "fresh new 9 null null 9", "old vanished -7 -100 7 null", "fill same 0 0 5 5",
	}, fieldsOf(jsonRows(t, "diff", a, b), "kernel", "status", "change_us", "change_percent", "before_avg_us", "after_avg_us"))
	assert.Equal(t, "null aten::relu slower 2", fieldsOf(jsonRows(t, "diff", a, b, "--by", "op"), "kernel", "op", "status", "change_us")[2])

	stdout, stderr, status := commandOutput("diff", a, b)
	assert.Zero(t, status, "without a threshold, nothing fails")
	assert.Empty(t, stderr)
	assert.Regexp(t, `\+50.0 µs +\+25.0% +200.0 µs +250.0 µs .* gemm +aten::mm`, stdout)
	assert.Contains(t, stdout, "kernel time: 292.0 µs → 284.0 µs, -8.00 µs (-2.7%)")

	stdout, _, _ = commandOutput("diff", a, b, "--format", "csv")
	assert.Contains(t, stdout, "\nadd,aten::add,faster,false,-60,-75,1,1,80,20,80,20,false,\n")
}

func TestDiffThreshold(t *testing.T) {
	const base = "big/a::big/10000 gemm/a::mm/1000 tiny/a::add/2"
	for name, c := range map[string]struct{ after, flags, fails string }{
		"the same":                   {base, "", ""},
		"at the threshold":           {"big/a::big/11000 gemm/a::mm/1000", "", ""},
		"over it":                    {"big/a::big/10000 gemm/a::mm/1200", "", "gemm in a::mm: +200.0 µs (+20.0%)"},
		"noise in a tiny kernel":     {"big/a::big/10000 gemm/a::mm/1000 tiny/a::add/6", "", ""},
		"the same with a low floor":  {"big/a::big/10000 gemm/a::mm/1000 tiny/a::add/6", "--floor 4us", "tiny in a::add"},
		"replaced by a faster one":   {"big/a::big/10000 other/a::mm/900", "", ""},
		"replaced by a slower one":   {"big/a::big/10000 other/a::mm/1500", "", "other in a::mm"},
		"a new op that costs little": {base + " extra/a::new/500", "", ""},
		"a new op that costs much":   {base + " extra/a::new/5000", "", "extra in a::new"},
		"many small additions":       {base + " x/a::x/700 y/a::y/700", "--floor 1ms", "all kernels together"},
		"twice the steps":            {base + " " + base, "", "big in a::big"},
		"twice the steps, by avg":    {base + " " + base, "--compare avg", ""},
		"fewer but slower, by avg":   {"gemm/a::mm/1200", "--compare avg", "gemm in a::mm"},
	} {
		args := append([]string{"diff", recordRun(t, base), recordRun(t, c.after), "--threshold", "10%"}, strings.Fields(c.flags)...)
		_, stderr, status := commandOutput(args...)
		if c.fails == "" {
			assert.Zero(t, status, "%s: %s", name, stderr)
		} else {
			assert.Equal(t, 3, status, name)
			assert.Contains(t, stderr, c.fails, name)
		}
	}
}

func TestDiffThresholdRefusesAnEmptyRun(t *testing.T) {
	_, stderr, status := commandOutput("diff", recordRun(t, "gemm/a::mm/10"), recordRun(t, ""), "--threshold", "10")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "needs kernels on both sides")
}
