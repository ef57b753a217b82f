package findings

import "time"

// docs/reference/findings.md lists these. Shares are of the active time in the Evidence, unless they are said to be of the budget.

// For all findings.
const (
	// minStake is the least time worth a person's attention.
	minStake = int64(time.Millisecond)
	// maxPause is the longest gap that is taken for a stall. In a longer one the program may have had nothing to do.
	maxPause = int64(5 * time.Millisecond)
	// maxOfOneID keeps one kind of finding from burying the others.
	maxOfOneID = 3
)

// For the host's findings.
const (
	// minIdleShare is of the whole budget: for input, one holder of the host, and exposed communication.
	minIdleShare = 0.1
	// minCopyShare is of the budget too. It is high, since a step must have its data from somewhere.
	minCopyShare = 0.5
	// maxThreadWork is how much work one more thread can mostly hide, as a multiple of the rest of the loop.
	maxThreadWork = 1.25
	// minStalls tells a loop from start-up, where no steps are known.
	minStalls = 3
	// A pause shows however long the recording is, so one of longPause needs no share of the budget.
	minPauseShare, longPause = 0.05, int64(100 * time.Millisecond)

	// minLaunchGaps is more than a program's set-up makes. Steps hold none of that.
	minLaunchGaps, minLaunchGapsInSteps = 100, 20
	// minLaunchShare is what must be left of the gaps once tracing's own cost is taken off, which is only an estimate.
	minLaunchShare = 0.15
	// sureTracingShare allows for that estimate's error. No repair can save so much of it, since an untraced run never had it.
	sureTracingShare = 0.9

	// minSyncs tells a loop from a program that waits for its result.
	minSyncs = 10
	// minSyncShare passes a step that reads its loss once.
	minSyncShare = 0.15

	// minPageableRounds tells a loop from loading a model and saving it.
	minPageableRounds = 4
	minPageableShare  = 0.1

	// Start-up is over once kernels have run this long, and this often, with no new one among them.
	steadyTime, steadyLaunches = int64(500 * time.Millisecond), 100
	// A stall shows in latency however long the recording is, so one of longLoad needs no share.
	minLoadShare, longLoad = 0.05, int64(10 * time.Millisecond)
)

// For requests' findings. These shares are of the request's time.
const (
	// minEagerShare is how much of it the server must have spent without graphs.
	minEagerShare = 0.5
	// minSharedShare is how much of it other processes must have been at work in.
	minSharedShare = 0.1
	// minDelayShare is how much of it a pause, or other requests' prefills, must have taken.
	minDelayShare = 0.1
)

// For kernels' findings.
const (
	// maxEstimateError is the share of a kernel's estimated time past which its error bound leaves nothing to judge.
	maxEstimateError = 0.5
	// longKernel is the mean time past which launch and tail effects no longer explain a kernel.
	longKernel = int64(100 * time.Microsecond)
	// longProduct is the same for a matrix multiply, which Tensor Cores speed up several times over.
	longProduct    = int64(20 * time.Microsecond)
	minKernelShare = 0.05
	// minProductShare is higher, since its repairs change a model's numerics or libraries.
	minProductShare = 0.1
	// minChannelsFirstShare is for all the kernels that channels last would replace, where few of them are conversions.
	minChannelsFirstShare = 0.25
	// lowOccupancyPercent is what well-tuned kernels with many registers still reach.
	lowOccupancyPercent = 25
	// maxGridShare is the most of the multiprocessors that a small grid has blocks for.
	maxGridShare = 0.5

	// dramBoundShare is of the peak bandwidth, of which a plain copy reaches 85 to 90%.
	dramBoundShare = 0.7
	// dramIdleShare is of the peak bandwidth, and also of the bytes that a kernel loads or stores.
	dramIdleShare = 0.1
	// minCachedBytes is well above the DRAM traffic that a launch has anyway.
	minCachedBytes = 64 << 10
	// minProfiledShare is of the time of all the launches whose counters were read.
	minProfiledShare = 0.05
	// alikeFactor is how far launches of one shape may differ in time and still be taken to do the same.
	alikeFactor = 2

	// minPowerDrop passes what Tensor Core work costs as a matter of course: an H200 gives up
	// 11% of its clock to multiply zeros, and up to 19% in a healthy bf16 training step.
	minPowerDrop     = 0.2
	minThrottleShare = 0.05
	// minThrottleLoad is the share of the time that a program's kernels must run for the clock to be what holds it back.
	minThrottleLoad = 0.25
	// carryOver is how long a limit is taken for an earlier job's. Power is averaged over a second, and a card cools more slowly.
	carryOver = int64(10 * time.Second)
	// maxSampleGap is the longest time between two samples that they can speak for.
	maxSampleGap = int64(time.Second)
)
