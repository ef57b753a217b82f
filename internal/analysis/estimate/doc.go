// Package estimate says how much of a process's work a mode of the probe saw, and scales samples up to totals.
//
// The mode "sampled" traces windows of time, and each stands for the pauses around it. Under the graphs
// setting "sampled", a launch that is traced by node stands for that graph's launches that are traced whole.
package estimate
