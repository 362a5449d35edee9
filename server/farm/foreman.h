#pragma once

#include <map>

#include "base/periodic_task.h"
#include "server/cache/dispatcher.h"
#include "server/farm/errand_board.h"
#include "server/farm/job_book.h"

namespace shadercache {

/// Keeps a few of each job's shaders before the workers, and writes down how they end. The rest
/// wait on disk, so memory does not grow with a job. Thread-safe.
class Foreman {
 public:
  /// At most `window` shaders of each job are out at once, or more while `board`, which may be
  /// null, is open.
  Foreman(const Toolset& tools, EntryCache& cache, Dispatcher& dispatcher, JobBook& book,
          ErrandBoard* board, size_t window);

  /// After a job has changed.
  void Wake() { loop_.Wake(); }
  /// What is out stays waiting in its job. Call it before the scheduler stops, whose interrupted
  /// work must not pass for failures.
  void Stop();

 private:
  class Shift;

  // Returns whether there is something to try again after a pause.
  bool AdvanceAll();

  const Toolset& tools_;
  EntryCache& cache_;
  Dispatcher& dispatcher_;
  JobBook& book_;
  ErrandBoard* const board_;
  const size_t window_;

  // By job, for the loop's thread alone.
  std::map<uint64_t, std::shared_ptr<Shift>> shifts_;
  PeriodicTask loop_;
};

}  // namespace shadercache
