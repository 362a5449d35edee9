#include "client/layer/recorder.h"

#include <utility>

namespace shadercache::layer {
namespace {

// The daemon takes no more.
constexpr size_t kMaxUnrecordedCauses = 64;

}  // namespace

void Recorder::Add(SharedObject pipeline) {
  if (!pipeline->problem.empty()) return CountUnrecorded(pipeline->problem, 1);
  MutexLock lock(mutex_);
  if (!seen_.insert(pipeline->name).second) return;
  waiting_.push_back(std::move(pipeline));
  const bool is_first = waiting_.size() == 1;
  lock.Unlock();
  if (is_first) on_news_();
}

void Recorder::CountUnrecorded(const std::string& cause, uint64_t count) {
  const MutexLock lock(mutex_);
  unrecorded_[unrecorded_.size() + 1 < kMaxUnrecordedCauses || unrecorded_.contains(cause)
                  ? cause
                  : "other causes"] += count;
}

std::vector<SharedObject> Recorder::Take() {
  const MutexLock lock(mutex_);
  return std::exchange(waiting_, {});
}

Recorder::Counts Recorder::unrecorded() const {
  const MutexLock lock(mutex_);
  return unrecorded_;
}

}  // namespace shadercache::layer
