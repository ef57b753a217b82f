// The shapes of the replies that docs/reference/api.md describes. Times are nanoseconds from the start of the timeline.

/**
 * @typedef {object} Overview
 * @property {string} title
 * @property {string} file
 * @property {number} duration_ns
 * @property {number} [horizon_ns]
 * @property {number} events
 * @property {string[]} warnings
 * @property {string[]} processes
 * @property {Track[]} tracks
 * @property {Counter[]} counters
 * @property {TreeNode[]} tree
 * @property {(number | null)[]} gpu_busy null where nothing was traced
 * @property {[process: number, start: number, end: number][]} untraced
 * @property {Record<string, string>} roles
 * @property {Finding[]} findings
 * @property {string} why_no_findings
 */

/** @typedef {{kind: string, process: number, owner: string, name: string, rows: number[], minor: boolean}} Track */
/** @typedef {{process: number, owner: string, name: string, unit: string, highest: number}} Counter */
/** @typedef {{name: string, depth: number, first: string, longest: string, numbers: Record<string, Numbers>}} TreeNode */

/**
 * @typedef {object} Numbers
 * @property {number} occurrences
 * @property {number} duration_ns
 * @property {number | null} cuda_ns
 * @property {number | null} cuda_percent
 * @property {number | null} blocked_ns
 * @property {number | null} gpu_busy_ns
 * @property {number | null} gpu_idle_ns
 * @property {number | null} kernels
 * @property {number} [estimated_kernel_ns]
 * @property {number | null} compute_ns
 * @property {number | null} hidden_communication_ns
 * @property {number | null} exposed_communication_ns
 * @property {number | null} exposed_copy_ns
 * @property {number} unfinished
 * @property {number} incomplete
 */

/** @typedef {[start: number, end: number, first: number, count: number, covered: number, label: number, marked: number]} Block */
/** @typedef {[start: number, end: number, low: number, high: number]} CounterStep */
/** @typedef {{name: string, label?: string, role?: string, collective?: boolean}} Label */
/** @typedef {{start: number, end: number, parts: number[], holder?: string}} BudgetBlock */
/** @typedef {Pick<Numbers, "cuda_percent" | "unfinished" | "incomplete">} RegionMark */

/**
 * @typedef {object} Slice A stretch of the timeline.
 * @property {{track: number, row: number, blocks: Block[], picks: number[]}[]} rows
 * @property {Record<number, Label>} labels
 * @property {Record<string, RegionMark>} regions
 * @property {CounterStep[][]} counters
 * @property {Record<number, BudgetBlock[]>} budgets
 */

/** @typedef {[process: number, start: number, end: number]} ProcessTime */
/** @typedef {{search: string, row: string, region: string, during: ProcessTime[]}} Marks */
/** @typedef {Marks & {from: number, to: number, width: number, tracks: number[], budgets: number[], api: string}} SliceQuery */
/** @typedef {{text: string, row: string, within: string, event: string, time: number, backward: boolean}} SearchQuery */
/** @typedef {{id: string, name: string, start_ns: number, duration_ns: number}} EventRef */
/** @typedef {Record<string, string | number | boolean | number[]>} Facts */

/**
 * @typedef {object} EventDetail
 * @property {string} kind
 * @property {string} full_name
 * @property {string} [label]
 * @property {Facts} facts
 * @property {EventRef[]} regions
 * @property {EventRef} [launch]
 * @property {{count: number, duration_ns: number, first: EventRef[]}} [launched]
 * @property {Record<string, Numbers>} [numbers]
 * @property {string} [trace_id]
 * @property {string} [span_id]
 */

/** @typedef {EventRef & EventDetail} EventInfo */
/** @typedef {{name: string, count: number, length_ns: number, children: Call[]}} Call */
/** @typedef {{count: number, rank?: number, event?: EventRef}} Found */
/** @typedef {string | number | boolean | string[] | number[] | null} Value */
/** @typedef {Record<string, Value> & {occurrences: number, total_us: number}} Kernel */

/**
 * @typedef {object} Finding
 * @property {string} id
 * @property {string} title
 * @property {number | null} at_stake_ns
 * @property {boolean} [estimated]
 * @property {string} [kernel]
 * @property {string[]} [kernels]
 * @property {string} [op]
 * @property {string} [region]
 * @property {string} [process]
 * @property {number} [processes]
 * @property {string} [source]
 * @property {string[]} [products]
 * @property {string} detail
 * @property {string} advice
 */

/** @typedef {Finding & {first_advice: string}} Change */
/**
 * @typedef {{start: number, end: number, parts: number[], warmup?: boolean, slowed_by?: string, cause?: string,
 *   holder?: string}} Step
 */

/**
 * @typedef {object} Report
 * @property {number} process
 * @property {string} label
 * @property {string[]} sentences
 * @property {string} [alert]
 * @property {number[]} budget
 * @property {number | null} median_ns
 * @property {Step[]} steps
 * @property {{label: string, time_ns: number | null, estimated?: boolean, graphs?: boolean}[]} kernels
 * @property {Change[]} changes
 * @property {number} judged_ns
 * @property {string} [why_no_findings]
 * @property {string[]} notes
 */

/**
 * @typedef {object} Request
 * @property {string} trace_id
 * @property {string} span_id
 * @property {string} name
 * @property {number} duration_ns
 * @property {number | null} busy_ns
 * @property {number} [device_ns]
 * @property {number} [estimated_kernel_ns]
 * @property {boolean} [detailed]
 * @property {boolean} [top_kernels_estimated]
 * @property {number | null} share_ns
 * @property {number | null} steps
 * @property {Record<string, number> | null} budget_ns
 * @property {string | null} bound
 * @property {boolean | null} shared
 * @property {boolean | null} incomplete
 * @property {number} processes
 * @property {{kernel: string, occurrences: number, total_ns: number}[]} top_kernels
 * @property {Finding[]} findings
 */

/** @typedef {{start: number, event?: string, during?: ProcessTime[], request: Request}} PlacedRequest */
/** @typedef {{parts: string[], reports: Report[], main: number, verdicts: string[], requests: PlacedRequest[], one_trace: boolean}} Digest */

/**
 * @typedef {object} Op
 * @property {string | null} op
 * @property {number[][] | null} input_shapes
 * @property {string | null} dtype
 * @property {number | null} gpu_us
 * @property {number | null} flops
 * @property {number | null} bytes
 * @property {number | null} tflops
 * @property {number | null} roofline_percent
 * @property {string | null} module
 * @property {string | null} source
 */

/** @typedef {{gpu: string, bytes: number, flops: Record<string, number>}} Roof */
/** @typedef {{rows: Op[], notes: string[], roof: Roof | null}} OpTable */
/** @typedef {{kind: string, name: string, place?: string, depth: number, time_ns: number, launches: number}} Frame */
/** @typedef {{frames: Frame[], notes: string[]}} Flame */

/**
 * Where the page gets its data. A region is an event's id, "node:" and a place in the tree, or "" for none.
 * @typedef {object} Source
 * @property {Overview} overview
 * @property {Digest} digest
 * @property {(query: SliceQuery) => Promise<Slice>} slice
 * @property {(id: string) => Promise<EventInfo>} event
 * @property {(query: SearchQuery) => Promise<Found>} search
 * @property {(region: string, api: string) => Promise<Call[]>} calls
 * @property {(region: string) => Promise<Kernel[]>} kernels
 * @property {(steady: boolean) => Promise<OpTable>} ops
 * @property {(libraries: boolean) => Promise<Flame>} flame
 */

export {};
