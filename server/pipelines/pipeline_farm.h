#pragma once

#include <thread>

#include "server/common/log.h"
#include "server/pipelines/batch_builder.h"
#include "server/pipelines/news_exchange.h"
#include "server/workers/device_probe.h"
#include "shadercache/v1/farm.pb.h"

namespace shadercache {

/// Keeps every application's pipelines built for every target. Thread-safe.
class PipelineFarm {
 public:
  struct Options {
    /// That of the daemon's own device counts only if the daemon finds one.
    std::vector<Target> targets;
    size_t builders = 1;
    StartBuilder start_builder;
    PipelineCatalog::Options catalog;
  };

  /// What it needs of the rest of the daemon.
  struct Services {
    Store& store;
    RemoteCache& remote;
    const DeviceProbe& device;
    std::function<absl::Status(const std::stop_token&, const std::string& application,
                               v1::VerifyPolicy, internal::BuilderRequest::Build&)>
        swap_shaders;
    std::function<bool(uint64_t job)> is_a_job;
  };

  using IsWanted = std::function<bool(const std::string& application)>;
  enum class Freshness {
    kAsKnown,
    /// Waits a little for targets that have not been looked at.
    kProbed,
    /// Looks at every target again, and at the fleet.
    kProbedAnew
  };

  /// One pipeline on one target.
  struct Listed {
    /// It has the application and the target.
    std::shared_ptr<const v1::PipelineProgress> where;
    std::shared_ptr<const std::string> program;
    Digest id;
    uint64_t seen_at;
    /// "built", "failed" or "waiting".
    const char* result;
    std::string message;
  };

  PipelineFarm(Options options, Services services);
  ~PipelineFarm() { Stop(); }
  void Stop();

  PipelineCatalog& catalog() { return catalog_; }

  // These are as pipelines.proto says.
  absl::StatusOr<v1::RecordPipelinesResponse> Record(const v1::RecordPipelinesRequest& request);
  std::vector<v1::PipelineProgress> Progress(const IsWanted& is_wanted, Freshness freshness);
  absl::StatusOr<std::string> Export(const v1::ExportPipelinesRequest& request);

  /// All parts as one pipeline cache, for a client that takes no parts. Returns NotFound unless
  /// this daemon can make that.
  absl::StatusOr<std::string> WholeCache(const v1::ListPartsRequest& request);

  /// For all targets if `target` is empty.
  std::vector<Listed> List(const IsWanted& is_wanted, const std::string& target);

  /// Adds what has come of a job's pipelines.
  v1::Job WithPipelines(v1::Job job);
  std::vector<v1::Finding> FindingsOf(uint64_t job);
  /// How many builders are at work.
  size_t busy() const { return busy_; }

 private:
  using Clock = std::chrono::steady_clock;

  // What is known of one target, as one program sees it.
  struct Slot {
    // The application's info when the target was last looked at.
    std::string probed_for;
    // Empty until then.
    std::optional<absl::StatusOr<internal::BuilderReply>> probe;
    Clock::time_point probed_at;
    bool is_being_probed = false;
    Clock::time_point no_batch_before;
  };

  void StartThreadsOrWake();
  void Work(const std::stop_token& stop);
  // Returns whether there was anything to do.
  bool WorkOn(const v1::PipelineApplication& application, const Target& target,
              BatchBuilder& builder);
  void Probe(const v1::PipelineApplication& application, const Target& target);
  void RunBatch(const Target& target, const PipelineCatalog::Batch& batch, BatchBuilder& builder);
  std::vector<Target> Targets() const;
  // Waits a little for a probe that is due.
  std::optional<absl::StatusOr<internal::BuilderReply>> AwaitProbe(const std::string& application,
                                                                   const Target& target,
                                                                   Clock::time_point deadline);
  // Each target of this daemon or its fleet, without counts, and its driver if that is known.
  using View = std::pair<v1::PipelineProgress, std::optional<v1::VulkanDriver>>;
  std::vector<View> ViewsOf(const std::string& application, Clock::time_point deadline);
  std::vector<v1::PipelineProgress> ProgressOf(const std::string& application,
                                               const PipelineCatalog::Ids* only,
                                               Clock::time_point deadline);
  absl::StatusOr<std::string> Merge(const v1::PipelineApplication& application,
                                    const Target& target, const v1::ListPartsRequest& request,
                                    const std::vector<v1::CachePart>& parts);
  void Age();

  const Options options_;
  const Services services_;
  PipelineCatalog catalog_;
  std::atomic<bool> interrupted_ = false;
  std::atomic<size_t> busy_ = 0;
  OnceASecond refusal_line_;

  mutable Mutex mutex_;
  CondVar changed_;
  // Counts the changes that may have made work.
  uint64_t generation_ ABSL_GUARDED_BY(mutex_) = 0;
  // By program and target.
  std::map<std::pair<std::string, std::string>, Slot> slots_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> threads_ ABSL_GUARDED_BY(mutex_);
  // One merge at a time, which bounds their memory.
  Mutex merge_mutex_;
  NewsExchange exchange_;
  PeriodicTask ageing_;
};

}  // namespace shadercache
