#pragma once

#include <chrono>
#include <compare>
#include <map>
#include <set>
#include <string>

namespace shadercache {

enum class Priority {
  kEngine,
  kFarm,
  /// Runs alone, after the workers have been idle for a while, and is interrupted as soon as other
  /// work comes.
  kIdle,
};

/// Picks the next task: by priority, then from the project that has the fewest workers, then from
/// the one that has used the least worker time. Neither many tasks nor slow ones get a project a
/// larger share.
class FairShare {
 public:
  /// A task's place in its project's queue.
  struct Ticket {
    Priority priority = Priority::kEngine;
    uint64_t number = 0;
    friend auto operator<=>(const Ticket&, const Ticket&) = default;
  };

  void Add(const std::string& project, const Ticket& ticket);
  void Remove(const std::string& project, const Ticket& ticket);
  /// Picks a task, which must exist, and counts it as running. The caller then calls `Remove`.
  Ticket StartNext();
  void Finish(const std::string& project, std::chrono::nanoseconds spent);

 private:
  struct Share {
    std::set<Ticket> waiting;
    size_t running = 0;
    std::chrono::nanoseconds time_used{};
  };
  using Shares = std::map<std::string, Share>;

  void ForgetIfIdle(Shares::iterator share);

  Shares shares_;
  // A new project's `time_used` starts here, so that idle time earns no credit.
  std::chrono::nanoseconds virtual_time_{};
};

}  // namespace shadercache
