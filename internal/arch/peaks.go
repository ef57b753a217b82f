package arch

import (
	"regexp"
	"strings"
	"sync"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// A Precision is a kind of arithmetic that has a peak of its own.
type Precision uint8

// The precisions. All but FP32 are those of the Tensor Cores, where the GPU's have them.
const (
	FP64 Precision = iota
	FP32
	TF32
	FP16
	BF16
	FP8
	INT8
	precisions = iota
)

func (p Precision) String() string {
	return [...]string{"float64", "float32", "tf32", "float16", "bfloat16", "float8", "int8"}[p]
}

// Peaks are the most that a GPU can do in a second. 0 is unknown.
type Peaks struct {
	// FLOPs are for dense matrices, at the boost clock.
	FLOPs [precisions]float64
	// Bytes are those of its memory.
	Bytes float64
}

// A model is one row of a data sheet.
type model struct {
	// name matches the driver's name for it, in lower case.
	name            string
	multiprocessors uint32
	teraFLOPs       [precisions]float64
	gigabytes       float64
}

// models has the figures that NVIDIA publishes: for data-centre and workstation cards in each one's data sheet, and for GeForce in the tables
// in the Turing, Ampere GA102, Ada and RTX Blackwell architecture whitepapers. Data sheets since Hopper quote only the peaks
// for sparse matrices, which are halved here. GeForce's are with float32 accumulation, as PyTorch multiplies by default.
// The first row that matches counts.
var models = []model{
	{`v100s`, 80, [...]float64{8.2, 16.4, 0, 130, 0, 0, 0}, 1134},
	{`v100-pcie`, 80, [...]float64{7, 14, 0, 112, 0, 0, 0}, 900},
	{`v100-(sxm2|dgxs)`, 80, [...]float64{7.8, 15.7, 0, 125, 0, 0, 0}, 900},
	{`t4`, 40, [...]float64{0, 8.1, 0, 65, 0, 0, 130}, 320},

	{`a[18]00.*(80gb pcie|pcie.80gb)`, 108, [...]float64{19.5, 19.5, 156, 312, 312, 0, 624}, 1935},
	{`a[18]00.*80gb`, 108, [...]float64{19.5, 19.5, 156, 312, 312, 0, 624}, 2039},
	{`a100.*40gb`, 108, [...]float64{19.5, 19.5, 156, 312, 312, 0, 624}, 1555},
	{`a100`, 108, [...]float64{19.5, 19.5, 156, 312, 312, 0, 624}, 0},
	{`a30`, 56, [...]float64{10.3, 10.3, 82, 165, 165, 0, 330}, 933},
	{`a40`, 84, [...]float64{0, 37.4, 74.8, 149.7, 149.7, 0, 299.3}, 696},
	{`a10`, 72, [...]float64{0, 31.2, 62.5, 125, 125, 0, 250}, 600},
	{`a10g`, 80, [...]float64{0, 35, 35, 70, 70, 0, 140}, 600},
	{`rtx a6000`, 84, [...]float64{0, 38.7, 77.4, 154.8, 154.8, 0, 309.7}, 768},

	{`l4`, 58, [...]float64{0, 30.3, 60, 121, 121, 242.5, 242.5}, 300},
	{`l40`, 142, [...]float64{0, 90.5, 90.5, 181, 181, 362, 362}, 864},
	{`l40s`, 142, [...]float64{0, 91.6, 183, 362, 362, 733, 733}, 864},

	{`h100 nvl`, 132, [...]float64{60, 60, 417.5, 835.5, 835.5, 1670.5, 1670.5}, 3900},
	{`h100 pcie`, 114, [...]float64{51.2, 51.2, 378, 756, 756, 1513, 1513}, 2000},
	{`h100 80gb hbm3`, 132, [...]float64{66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}, 3350},
	{`h800`, 132, [...]float64{0, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}, 3350},
	{`h200 nvl`, 132, [...]float64{60, 60, 417.5, 835.5, 835.5, 1670.5, 1670.5}, 4800},
	{`h200`, 132, [...]float64{66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}, 4800},
	{`gh200`, 132, [...]float64{66.9, 66.9, 494.7, 989.4, 989.4, 1978.9, 1978.9}, 0},

	{`b200`, 148, [...]float64{37, 75, 1100, 2250, 2250, 4500, 4500}, 7700},
	{`gb200`, 152, [...]float64{40, 80, 1250, 2500, 2500, 5000, 5000}, 8000},

	{`rtx 2080 ti`, 68, [...]float64{0, 14.2, 0, 56.9, 0, 0, 227.7}, 616},
	{`rtx 3070`, 46, [...]float64{0, 20.3, 20.3, 40.6, 40.6, 0, 162.6}, 448},
	{`rtx 3080 ti`, 80, [...]float64{0, 34.1, 34.1, 68.2, 68.2, 0, 272.8}, 912},
	{`rtx 3080`, 68, [...]float64{0, 29.8, 29.8, 59.5, 59.5, 0, 238}, 760},
	{`rtx 3090 ti`, 84, [...]float64{0, 40, 40, 80, 80, 0, 320}, 1008},
	{`rtx 3090`, 82, [...]float64{0, 35.6, 35.6, 71, 71, 0, 284}, 936},
	{`rtx 4070 ti`, 60, [...]float64{0, 40.1, 40.1, 80.2, 80.2, 160.4, 320.7}, 504},
	{`rtx 4070`, 46, [...]float64{0, 29.1, 29.1, 58.3, 58.3, 116.6, 233.2}, 504},
	{`rtx 4080`, 76, [...]float64{0, 48.7, 48.7, 97.5, 97.5, 194.9, 389.9}, 716.8},
	{`rtx 4090`, 128, [...]float64{0, 82.6, 82.6, 165.2, 165.2, 330.3, 660.6}, 1008},
	{`rtx 5070 ti`, 70, [...]float64{0, 43.9, 43.9, 87.9, 87.9, 175.8, 351.5}, 896},
	{`rtx 5070`, 48, [...]float64{0, 30.9, 30.9, 61.7, 61.7, 123.5, 246.9}, 672},
	{`rtx 5080`, 84, [...]float64{0, 56.3, 56.3, 112.6, 112.6, 225.1, 450.2}, 960},
	{`rtx 5090`, 170, [...]float64{0, 104.8, 104.8, 209.5, 209.5, 419, 838}, 1792},
}

// variant marks the cards that share a name with one in the table, but not its figures.
var variant = regexp.MustCompile(`\b(laptop|mobile|super|mig)\b`)

// modelNames has a pattern for each of the models. Most programs never ask for a peak, so they are compiled on first use.
var modelNames = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, m := range models {
		patterns = append(patterns, regexp.MustCompile(`\b`+m.name+`\b`))
	}
	return patterns
})

// PeaksOf returns a GPU's peaks. A part of a GPU, or a card that is not in the table, has only the bandwidth that its driver gives.
func PeaksOf(d activity.Device) Peaks {
	peaks, name := Peaks{Bytes: float64(d.PeakDRAMBandwidth)}, strings.ToLower(d.Name)
	if variant.MatchString(name) {
		return peaks
	}
	for i, m := range models {
		if d.Multiprocessors != 0 && d.Multiprocessors != m.multiprocessors || !modelNames()[i].MatchString(name) {
			continue
		}
		for precision, teraFLOPs := range m.teraFLOPs {
			peaks.FLOPs[precision] = teraFLOPs * 1e12
		}
		if peaks.Bytes == 0 {
			peaks.Bytes = m.gigabytes * 1e9
		}
		break
	}
	return peaks
}
