// The kernels that the probe launches. They are PTX, so the driver compiles them for any GPU from sm_70 on.
#pragma once

namespace gpuspan::sampled {

// A block is host memory: word 0 is the ticket once it is filled, word 1 the ticket once its gate may open,
// and stamps start at word 3. Stamps go to device memory first, since a write to the host would lengthen the reading.
inline constexpr char kStampsPtx[] = R"(
.version 6.0
.target sm_70
.address_size 64

// A kernel ends when its writes have arrived, and half of all 4 KiB pages are 80 ns further from an SM than the rest.
// So a stamp also writes to eight pages in a row. One of them is far, and every stamp then takes the same time.
.global .align 8 .b8 gpuspan_pages[32768];
.func gpuspan_write(.reg .u64 %out, .reg .u64 %now) {
  st.global.u64 [%out], %now;
  st.global.u64 [gpuspan_pages+0], %now;
  st.global.u64 [gpuspan_pages+4096], %now;
  st.global.u64 [gpuspan_pages+8192], %now;
  st.global.u64 [gpuspan_pages+12288], %now;
  st.global.u64 [gpuspan_pages+16384], %now;
  st.global.u64 [gpuspan_pages+20480], %now;
  st.global.u64 [gpuspan_pages+24576], %now;
  st.global.u64 [gpuspan_pages+28672], %now;
  ret;
}

// Holds the stream until the host has queued the launch and its stamp, and then reads the clock.
// It gives up after 200 us, or after a number of looks if the clock stands still, and then writes 0.
.visible .entry gpuspan_gate(.param .u64 out, .param .u64 block, .param .u64 ticket) {
  .reg .u64 %out, %block, %ticket, %seen, %first, %now, %waited;
  .reg .u32 %looks;
  .reg .pred %open, %patient;
  ld.param.u64 %out, [out];
  ld.param.u64 %block, [block];
  ld.param.u64 %ticket, [ticket];
  mov.u64 %first, %globaltimer;
  mov.u32 %looks, 0;
LOOK:
  ld.volatile.global.u64 %seen, [%block+8];
  setp.eq.u64 %open, %seen, %ticket;
  @%open bra OPEN;
  mov.u64 %now, %globaltimer;
  sub.u64 %waited, %now, %first;
  add.u32 %looks, %looks, 1;
  setp.lt.u64 %patient, %waited, 200000;
  setp.lt.and.u32 %patient, %looks, 10000, %patient;
  @%patient bra LOOK;
  mov.u64 %now, 0;
  st.global.u64 [%out], %now;
  ret;
OPEN:
  mov.u64 %now, %globaltimer;
  call gpuspan_write, (%out, %now);
  ret;
}

// Follows a gated launch. It reads the clock, and gives the host that and the gate's reading.
.visible .entry gpuspan_finish(.param .u64 gate, .param .u64 block, .param .u64 ticket) {
  .reg .u64 %gate, %block, %ticket, %before, %now;
  mov.u64 %now, %globaltimer;
  ld.param.u64 %gate, [gate];
  ld.param.u64 %block, [block];
  ld.param.u64 %ticket, [ticket];
  st.volatile.global.u64 [%block+32], %now;
  ld.volatile.global.u64 %before, [%gate];
  st.volatile.global.u64 [%block+24], %before;
  membar.sys;
  st.volatile.global.u64 [%block], %ticket;
  ret;
}

// A node of a twin.
.visible .entry gpuspan_stamp(.param .u64 out) {
  .reg .u64 %out, %now;
  mov.u64 %now, %globaltimer;
  ld.param.u64 %out, [out];
  call gpuspan_write, (%out, %now);
  ret;
}

// Follows a twin, in one block of threads, and copies its stamps to the host.
.visible .entry gpuspan_publish(.param .u64 stamps, .param .u64 block, .param .u64 ticket, .param .u64 count) {
  .reg .u64 %stamps, %block, %ticket, %count, %index, %step, %from, %to, %value;
  .reg .u32 %thread, %threads;
  .reg .pred %done, %leader;
  ld.param.u64 %stamps, [stamps];
  ld.param.u64 %block, [block];
  ld.param.u64 %ticket, [ticket];
  ld.param.u64 %count, [count];
  mov.u32 %thread, %tid.x;
  mov.u32 %threads, %ntid.x;
  cvt.u64.u32 %index, %thread;
  cvt.u64.u32 %step, %threads;
COPY:
  setp.ge.u64 %done, %index, %count;
  @%done bra COPIED;
  mad.lo.u64 %from, %index, 8, %stamps;
  mad.lo.u64 %to, %index, 8, %block;
  ld.global.u64 %value, [%from];
  st.global.u64 [%to+24], %value;
  add.u64 %index, %index, %step;
  bra COPY;
COPIED:
  membar.sys;
  barrier.sync 0;
  setp.eq.u32 %leader, %thread, 0;
  @%leader st.volatile.global.u64 [%block], %ticket;
  ret;
}

// Is timed like any other kernel, to tell what the stamps themselves add.
.visible .entry gpuspan_empty() {
  ret;
}
)";

}  // namespace gpuspan::sampled
