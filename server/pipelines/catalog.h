#pragma once

#include <functional>
#include <optional>
#include <set>

#include "base/mutex.h"
#include "server/pipelines/part_set.h"
#include "storage/store.h"

namespace shadercache {

/// Several programs may record under one application's name, as a game and its launcher do. A
/// driver may compile differently for each, so the catalog keeps them apart, by this text.
std::string ProgramOf(const v1::PipelineApplication& application);
std::string ApplicationOf(const std::string& program);

/// Each program's pipelines in the order of their first use, and the parts that have been built
/// of them. The lists are rows of the store, and are held in memory too. Descriptions and parts'
/// data are records, which may be evicted: a pipeline is then recorded or built again. Thread-safe.
class PipelineCatalog {
 public:
  struct Options {
    /// A pipeline goes when its application has been played for this long without it.
    std::chrono::seconds lifetime = std::chrono::days(30);
    /// Of the tools that make the shaders which are swapped in.
    uint64_t tools_hash = 0;
    /// Of the limits on a builder. What has run into others is tried again.
    uint64_t limits_hash = 0;
    std::function<uint64_t()> now = UnixSeconds;
  };

  /// Pipelines of one setup, which one builder has to itself until `Release`.
  struct Batch {
    v1::PipelineApplication application;
    v1::DeviceSetup setup;
    v1::VulkanDriver driver;
    std::vector<Digest> ids;
    /// A small part to add them to, so that parts stay few.
    std::optional<internal::PartRow> extended;
  };

  using Ids = absl::flat_hash_set<Digest>;

  PipelineCatalog(Store& store, Options options);

  // In catalog.cc: recording.

  /// As pipelines.proto says. `shared_at` is set for what a fleet has announced.
  absl::StatusOr<v1::RecordPipelinesResponse> Record(const v1::RecordPipelinesRequest& request,
                                                     uint64_t shared_at = 0);
  /// One for each program.
  std::vector<v1::PipelineApplication> Applications() const;
  /// If it or one of its modules is lost, the pipeline is forgotten, and this returns NotFound.
  absl::StatusOr<internal::BuilderRequest::Build> Load(const std::string& program,
                                                       const Digest& id);
  /// Without its modules.
  absl::StatusOr<v1::RecordedPipeline> Describe(const std::string& program, const Digest& id) const;
  /// By program.
  std::map<std::string, Ids> PipelinesOfJob(uint64_t job) const;

  // In catalog_parts.cc: building and serving.

  /// The first that wait, leaving some for the rest of `builders`.
  std::optional<Batch> Claim(const std::string& program, const v1::VulkanDriver& driver,
                             size_t builders);
  void Release(const Batch& batch);
  /// Whether any pipeline waits, or is being built.
  bool HasWork(const std::string& program, const v1::VulkanDriver& driver);
  /// `data` must be that of the row.
  absl::Status AddPart(const std::string& program, internal::PartRow part, std::string_view data);
  std::vector<v1::CachePart> ListParts(const v1::ListPartsRequest& request);
  /// Returns NotFound unless it is among those listed.
  absl::StatusOr<std::string> ReadPart(const v1::ListPartsRequest& request, const Digest& digest);
  /// With no driver, all wait. With `only`, it counts those, and lists all of their failures.
  v1::PipelineProgress Progress(const std::string& program, const v1::VulkanDriver* driver,
                                const Ids* only = nullptr) const;
  /// In the order of first use. `visit` gets the driver's parts, and must not call the catalog.
  void ForEachPipeline(
      const std::string& program, const v1::VulkanDriver* driver,
      const std::function<void(const Digest& id, uint64_t seen_at, const PartSet&)>& visit) const;
  /// The latest part for each driver, without its lists.
  std::vector<internal::PartRow> Drivers(const std::string& program) const;

  // In catalog_upkeep.cc: ageing, and what a fleet has not heard of.

  /// Drops old pipelines, parts that mostly hold such, parts for drivers that no daemon has any
  /// more, and the lists of jobs that have gone.
  absl::Status Age(
      const std::function<bool(const std::string& program, const v1::VulkanDriver&)>& is_a_target,
      const std::function<bool(uint64_t job)>& is_a_job);
  /// Drops the pipelines that only this job has asked for, and that still wait.
  absl::Status DropJob(uint64_t job);
  /// Drops all that the application has. Returns NotFound if that is nothing.
  absl::Status Remove(const std::string& application);
  /// Gives `announce` the next piece of news, and notes if that succeeds. Returns whether there was
  /// any.
  absl::StatusOr<bool> ShareNext(
      const std::function<absl::Status(const internal::PipelineNews&)>& announce);

  const Options& options() const { return options_; }

 private:
  struct Pipeline {
    Digest id;
    uint32_t setup = 0;
    uint64_t seen_at = 0;
    uint64_t shared_at = 0;
    uint64_t only_for_job = 0;
  };
  struct Application {
    internal::ApplicationRow row;
    // By number.
    std::map<uint64_t, Pipeline> pipelines;
    absl::flat_hash_map<Digest, uint64_t> numbers;
    uint64_t next_number = 1;
    // By the driver's encoding.
    std::map<std::string, PartSet> drivers;
  };
  // An empty value erases a row.
  using Rows = Transaction::Metadata;

  static std::string RowName(const char* table, const std::string& program,
                             const std::string& rest = "");
  static Rows::value_type RowOf(const std::string& program, uint64_t number,
                                const Pipeline& pipeline);
  static Digest RecordKey(const std::string& program, const Digest& name);

  void ReadRows() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Write(const Rows& rows);
  v1::RecordPipelinesResponse FindWanted(const v1::RecordPipelinesRequest& request) const;
  absl::Status StoreDescription(const std::string& program, const v1::RecordedPipeline& pipeline);
  absl::Status List(const v1::RecordPipelinesRequest& request, uint64_t shared_at)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status DropPipelines(Application& application, const std::vector<Digest>& ids)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status DropPart(const std::string& program, PartSet& parts, const Digest& name)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  PartSet& PartsOf(Application& application, const v1::VulkanDriver& driver) const;
  // Empty for no driver.
  static const PartSet& PartsOrNone(const Application& application, const v1::VulkanDriver* driver);
  // Those of the programs of the application that have parts for the driver, by program.
  std::vector<std::pair<Application*, PartSet*>> PartsFor(const v1::ListPartsRequest& request)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status AgeParts(Application& application, PartSet& parts, bool is_a_target)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<bool> SharePipelines(
      const std::string& program,
      const std::function<absl::Status(const internal::PipelineNews&)>& announce);
  absl::StatusOr<bool> SharePart(
      const std::string& program,
      const std::function<absl::Status(const internal::PipelineNews&)>& announce);

  Store& store_;
  const Options options_;
  mutable Mutex mutex_;
  std::map<std::string, Application> applications_ ABSL_GUARDED_BY(mutex_);
  std::map<uint64_t, std::map<std::string, Ids>> jobs_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shadercache
