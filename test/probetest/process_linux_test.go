package probetest

import (
	"debug/elf"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
)

func TestAChildForkedAfterCudaIsSilent(t *testing.T) {
	eachBuild(t, func(r rig) {
		// The stand-in aborts a child that calls CUPTI.
		s := r.trace("launch:a fork [ push:child flush ] fork [ _exit:0 ] launch:b sync", shim)
		equal(r.T, "kernels and events", s.kernels()+story(s.events), "a b")
	})
}

func TestAChildForkedBeforeCudaIsAProcessOfItsOwn(t *testing.T) {
	eachBuild(t, func(r rig) {
		c := r.listen()
		r.start("context:" + traceparent(1) + " push:outer fork [ launch:child sync ] launch:parent sync").succeed()
		streams := c.finished(2)
		equal(r.T, "kernels", join(streams, (*stream).kernels), "child parent")
		equal(r.T, "their ids differ", streams[0].process != streams[1].process, true)
		for _, s := range streams {
			s.checkWhole(r.T)
			equal(r.T, "events", story(s.events), "context(1) push(outer 1)")
			equal(r.T, "their thread", s.events[0].Thread, s.calls[0].Thread)
		}
	})
}

func TestAChildThatExecsIsTraced(t *testing.T) {
	eachBuild(t, func(r rig) {
		c := r.listen()
		r.start("launch:parent fork [ exec launch:child sync ] sync", shim).succeed()
		streams := c.finished(2)
		equal(r.T, "kernels", join(streams, (*stream).kernels), "parent child")
		for _, s := range streams {
			s.checkWhole(r.T)
		}
	})
}

func TestEachWayOfEndingDelivers(t *testing.T) {
	for name, script := range map[string]string{
		"_exit":            "launch:a sync _exit:0",
		"exit on a thread": "launch:a sync thread [ exit:0 ] sleep:30000",
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "kernels", newRig(t, plain).trace(script, shim).kernels(), "a")
		})
	}
	t.Run("gpuspan_flush", func(t *testing.T) {
		r := newRig(t, plain)
		c := r.listen()
		r.start("launch:a sync flush _exit:0").succeed()
		equal(t, "kernels", c.finished(1)[0].kernels(), "a")
	})
}

func TestAProgramWithoutCudaGetsNoThreadAndNoCupti(t *testing.T) {
	out := newRig(t, plain).start("context:"+traceparent(1)+" repeat:1000 [ push:a pop ] flush inspect", shim).succeed()
	equal(t, "threads", strings.Count(out, "thread "), 1)
	contains(t, "output", out, "cupti absent")
}

func TestTheProbesThreadTakesNoSignals(t *testing.T) {
	out := newRig(t, plain).trace("init flush inspect").stdout
	// All but SIGKILL, SIGSTOP and the two that the C library keeps.
	contains(t, "output", out, "thread gpuspan blocks fffffffe7ffbfeff", "thread play blocks 0000000000000000")
}

func TestAProbeThatCannotStartSaysWhyOnce(t *testing.T) {
	for setting, want := range map[string][]string{
		"GPUSPAN_CUPTI=/missing/libcupti.so.13": {"/missing/libcupti.so.13", "set GPUSPAN_CUPTI"},
		"GPUSPAN_CUPTI=libc.so.6":               {"lacks cuptiGetVersion", "set GPUSPAN_CUPTI"},
		"STANDIN_CUPTI_VERSION=17":              {"version 17", "set GPUSPAN_CUPTI"},
		"STANDIN_CUPTI_VERSION=140000":          {"version 140000", "set GPUSPAN_CUPTI"},
		"STANDIN_CUPTI_VERSION=130000":          {"13.0 before Update 1", "mode sampled"},
		"STANDIN_CUPTI_REFUSES=1":               {"CUPTI_ERROR_NOT_COMPATIBLE", "other profiler"},
		"GPUSPAN_API=some":                      {"GPUSPAN_API=some", "launches or runtime or driver or actions or all"},
		"GPUSPAN_MODE=never":                    {"GPUSPAN_MODE=never", "continuous or sampled"},
		"GPUSPAN_SHARE=2":                       {"GPUSPAN_SHARE=2", "at most 1"},
	} {
		t.Run(setting, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				stdout, stderr, status := r.start("push:a launch:a:100 sync pop flush ops exit:3", shim, "GPUSPAN_OPS=true", setting).end()
				equal(r.T, "output, status, lines on stderr", []any{stdout, status, strings.Count(stderr, "\n")}, []any{"0\n", 3, 1})
				contains(r.T, "stderr", stderr, want...)
			})
		})
	}
}

func TestCuptiIsFound(t *testing.T) {
	for variable, folder := range map[string]string{
		"VIRTUAL_ENV": "lib/python3.12/site-packages/nvidia/cu13/lib",
		"CUDA_HOME":   "extras/CUPTI/lib64",
	} {
		t.Run(variable, func(t *testing.T) {
			r, prefix := newRig(t, plain), t.TempDir()
			check(t, os.MkdirAll(filepath.Join(prefix, folder), 0o700))
			check(t, os.Symlink(filepath.Join(plain.folder(), "libcupti.so.13"), filepath.Join(prefix, folder, "libcupti.so.13")))
			equal(t, "kernels", r.trace("launch:a sync", "GPUSPAN_CUPTI=", variable+"="+prefix).kernels(), "a")
		})
	}
	t.Run("loaded already", func(t *testing.T) {
		s := newRig(t, plain).trace("launch:a sync", "GPUSPAN_CUPTI=/missing", "LD_PRELOAD="+filepath.Join(plain.folder(), "libcupti.so.13"))
		equal(t, "kernels", s.kernels(), "a")
	})
}

func TestTheProgramsProfilerGetsCuptiAndGivesItBack(t *testing.T) {
	for _, profiler := range []string{"torch", "jax", "v2"} {
		t.Run(profiler, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				c := r.listen()
				// A graph instantiated in the pause crashes if the probe goes back to tracing graphs whole.
				session := "launch:unfinished:1:50000 profile:" + profiler +
					" capture launch:node instantiate replay launch:theirs:2 sync profile-end wait query replay sync "
				p := r.start(session+session, shim)
				for n := 1; n <= 2; n++ {
					p.hear("profiler: 3 kernels, 0 foreign buffers, 0 errors")
					c.see("tracing resume", func(s *stream) bool { return len(s.pauses) >= 2*n && s.pauses[len(s.pauses)-1].End != 0 })
					p.resume()
				}
				p.succeed()
				s := c.finished(1)[0]
				s.checkWhole(r.T)
				equal(r.T, "kernels", s.kernels(), "unfinished node unfinished node")
				equal(r.T, "calls", functions(s.calls), strings.TrimSpace(strings.Repeat("cudaLaunchKernel cudaGraphLaunch cudaDeviceSynchronize ", 2)))
				equal(r.T, "graphs", s.property(activity.Setting, "graphs"), "nodes")
				equal(r.T, "drops", s.counts.TotalDropped(), 0)
			})
		})
	}
}

func TestTracingResumesAfterAProfilerThatSawNoCudaCall(t *testing.T) {
	for name, script := range map[string]string{
		"after CUDA starts":  "init profile:torch profile-end",
		"before CUDA starts": "profile:torch profile-end init",
	} {
		t.Run(name, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				c := r.listen()
				p := r.start(script+" wait launch:ours sync", shim)
				p.hear("profiler: 0 kernels, 0 foreign buffers, 0 errors")
				c.see("tracing", func(s *stream) bool { return len(s.markers) > 1 && !pausedAt(s.rests(r.T), math.MaxInt64) })
				p.resume()
				p.succeed()
				equal(r.T, "kernels", c.finished(1)[0].kernels(), "ours")
			})
		})
	}
}

func TestAProfilerThatStartedFirstKeepsCupti(t *testing.T) {
	eachBuild(t, func(r rig) {
		c := r.listen()
		p := r.start("profile:torch launch:theirs sync sleep:300 profile-end wait launch:ours sync", shim)
		p.hear("profiler: 1 kernels, 0 foreign buffers, 0 errors")
		c.see("tracing begin", func(s *stream) bool { return len(s.pauses) > 1 })
		p.resume()
		p.succeed()
		equal(r.T, "kernels", c.finished(1)[0].kernels(), "ours")
	})
}

func TestTheLibrariesExportTheirEntryPointsAndNeedOnlyLibc(t *testing.T) {
	newRig(t, plain)
	header, err := os.ReadFile(filepath.Join(root, "probe", "include", "gpuspan.h"))
	check(t, err)
	entryPoints := strings.Fields(`InitializeInjection InitializeInjectionNvtx2 gpuspan_python_shortcuts_v1 gpuspan_python_find_torch
		gpuspan_python_around_method gpuspan_python_around_run gpuspan_python_around_backward gpuspan_python_follow_extensions
		gpuspan_python_wants_ops gpuspan_python_find_ops gpuspan_python_start_trial gpuspan_python_end_trial gpuspan_python_observe_ops
		gpuspan_python_name_ops gpuspan_python_stop_naming_ops gpuspan_python_follow_modules gpuspan_python_forget_module
		gpuspan_python_step_functions gpuspan_python_step_start gpuspan_python_step_end gpuspan_python_keyed_request_end
		gpuspan_python_out_of_memory gpuspan_python_collection_callback InitializeInjectionNvtxExtension`)
	for _, match := range regexp.MustCompile(`(gpuspan_\w+)\(`).FindAllSubmatch(header, -1) {
		entryPoints = append(entryPoints, string(match[1]))
	}
	libc := regexp.MustCompile(`^(libc|libdl|libpthread|ld-linux.*)\.so\.\d$`)
	for library, want := range map[string][]string{
		"libgpuspan.so": entryPoints,
		"libgpuspan_shim.so": strings.Fields(`_exit dlsym __asan_default_options gpuspan_shim_v2 gpuspan_shim_driver_v2
			cuptiSubscribe cuptiSubscribe_v2 cuptiUnsubscribe cuptiFinalize cuptiSetThreadIdType
			cuptiEnableCallback cuptiEnableDomain cuptiEnableAllDomains cuptiActivityFlushAll
			cuptiActivityRegisterCallbacks cuptiActivityRegisterCallbacks_v2 cuptiActivityRegisterTimestampCallback
			cuptiActivityEnable cuptiActivityEnable_v2 cuptiActivityEnableAndDump cuptiActivityEnableAndDump_v2 cuptiActivityEnableContext
			cuptiActivityDisable cuptiActivityDisable_v2 cuptiActivityDisableContext cuptiActivitySetAttribute cuptiActivitySetAttribute_v2
			cuptiActivityEnableRuntimeApi cuptiActivityEnableRuntimeApi_v2 cuptiActivityEnableDriverApi cuptiActivityEnableDriverApi_v2`),
	} {
		file, err := elf.Open(filepath.Join(root, "lib", library))
		check(t, err)
		defer file.Close()
		symbols, err := file.DynamicSymbols()
		check(t, err)
		exported := strings.Fields(join(symbols, func(s elf.Symbol) string {
			if s.Section == elf.SHN_UNDEF {
				return ""
			}
			return s.Name
		}))
		equal(t, library+" exports", slices.Sorted(slices.Values(exported)), slices.Sorted(slices.Values(want)))
		needed, err := file.ImportedLibraries()
		check(t, err)
		equal(t, library+" needs beyond the C library", slices.DeleteFunc(needed, libc.MatchString), []string{})
	}
}
