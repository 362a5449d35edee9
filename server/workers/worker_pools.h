#pragma once

#include "server/workers/scheduler.h"

namespace shadercache {

/// The daemon's worker processes. Work on the device has processes of its own, so that no compile
/// waits behind it.
struct WorkerPools {
  explicit WorkerPools(const Scheduler::Options& options)
      : compile(options),
        device(ForDevice(options, /*niceness=*/0)),
        background(ForDevice(options, /*niceness=*/19)) {}

  void Stop() {
    for (Scheduler* pool : {&compile, &device, &background}) pool->Stop();
  }

  /// These workers optimise and prove, and never open a device.
  Scheduler compile;
  /// For work on the device that an engine or a person waits for.
  Scheduler device;
  /// For all other work on the device, at the lowest priority.
  Scheduler background;

 private:
  static Scheduler::Options ForDevice(Scheduler::Options options, int niceness) {
    options.niceness = niceness;
    options.starts_workers = false;
    return options;
  }
};

}  // namespace shadercache
