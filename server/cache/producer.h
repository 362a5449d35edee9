#pragma once

#include <memory>

#include "server/cache/shader_request.h"
#include "server/common/keyed_mutex.h"
#include "server/fleet/fleet.h"
#include "server/monitor/counters.h"
#include "server/workers/run_job.h"

namespace shadercache {

/// What a job needs, whoever asked.
struct Order {
  ShaderRequest request;
  std::string name;
  std::string project;
  /// Null if it is in the store.
  std::shared_ptr<const std::string> input;
  /// Makes a provisional entry anew, with more time.
  bool is_retry = false;
  /// The producer sets these two, for the entry that it makes.
  v1::MissReason miss;
  bool is_for_source = false;
};

struct Product {
  /// A fault that may pass. A refusal is an entry.
  absl::Status error;
  CachedEntry entry;
  internal::Compiled compiled;
  /// Null unless work was done.
  std::shared_ptr<const std::string> input;
  bool was_only_checked = false;
};

/// Has workers make entries, or add the proof that they lack, and stores them. Thread-safe.
class Producer {
 public:
  /// `fleet` may be null.
  Producer(const Toolset& tools, EntryCache& cache, Fleet* fleet, Counters& counters)
      : tools_(tools), cache_(cache), fleet_(fleet), counters_(counters) {}

  /// Does only the work that the order's policy still needs. That must not be `required`, since
  /// a worker that compiles has no device.
  Product Produce(const Order& asked, Worker& worker);

  /// Whether a limit shaped the entry that a retry would not have.
  bool DeservesRetry(const internal::Entry& entry) const;

 private:
  Product ProduceInTurn(const Order& asked, Worker& worker);
  Product ProduceFromBinary(const Order& order, std::optional<internal::Compiled> stored,
                            Worker& worker);
  Product ProduceFromSource(const Order& order, Worker& worker);
  internal::Job JobOf(const Order& order) const;
  absl::StatusOr<internal::Compiled> Compile(const Order& order,
                                             std::optional<internal::Compiled> stored,
                                             Worker& worker);
  void Label(const Order& order, internal::Entry& entry) const;
  Product Fail(const Order& order, const absl::Status& error);
  Product Store(const Order& order, internal::Compiled compiled);

  const Toolset& tools_;
  EntryCache& cache_;
  Fleet* const fleet_;
  Counters& counters_;
  // Many sources become the same SPIR-V, so flights of different keys can meet at one entry. A
  // source waits for its SPIR-V and never the other way, so turns cannot deadlock.
  KeyedMutex turns_;
};

}  // namespace shadercache
