#pragma once

#include <deque>
#include <fstream>
#include <mutex>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "client/cli/prewarm/capture_entry.h"
#include "client/rpc/pipeline_calls.h"

namespace shadercache::cli {

/// Gathers the pipelines of Fossilize archives, and then makes recordings of them. One archive may
/// hold what another's pipelines use, so none is sent until all are read. Pipelines and modules
/// wait in a temporary file.
class PipelineImport {
 public:
  using Send = std::function<absl::Status(v1::RecordPipelinesRequest&, const FindModule&)>;

  /// `application` takes the place of the archives' own names, unless it is empty.
  explicit PipelineImport(std::string application) : application_(std::move(application)) {}
  PipelineImport(const PipelineImport&) = delete;
  PipelineImport& operator=(const PipelineImport&) = delete;
  ~PipelineImport();

  /// `name` is for its application, if no archive says which that is.
  void StartArchive(const std::string& name);
  absl::Status AddModule(uint64_t name, std::string_view spirv);
  /// Takes any other entry, or why that is lost.
  absl::Status AddEntry(uint32_t tag, uint64_t hash,
                        const absl::StatusOr<std::string_view>& payload);

  /// Gives `send` batches of the pipelines, in the archives' order, on another thread.
  absl::Status Finish(const Send& send);

  /// How many pipelines were read.
  size_t count() const;
  /// How many pipelines could not be read, by cause.
  std::map<std::string, uint64_t> unread() const;

 private:
  // Of the temporary file.
  struct Extent {
    uint64_t offset = 0;
    size_t size = 0;
  };
  struct Entry {
    v1::PipelineObject::Kind kind;
    // A pipeline's is in the file.
    std::string content;
    Extent extent;
    std::vector<ObjectName> uses;
  };
  struct Archive {
    std::string name;
    // By their hashes, in order. Only the application and the setup are set.
    std::vector<std::pair<uint64_t, v1::RecordPipelinesRequest>> heads;
    // Which of those made which object.
    absl::flat_hash_set<std::pair<uint64_t, uint64_t>> links;
    std::vector<uint64_t> pipelines;
    std::map<std::string, uint64_t> unread;
  };

  absl::StatusOr<Extent> Spool(std::string_view bytes);
  std::string Unspool(Extent extent);
  // Returns false if the description is too deep or too large.
  bool Describe(const ObjectName& name, int depth, absl::flat_hash_set<ObjectName>& added,
                v1::RecordedPipeline& pipeline, size_t& bytes);
  absl::Status SendArchive(Archive& archive, const Send& send);
  absl::Status SendPipelines(Archive& archive, const std::vector<uint64_t>& names,
                             v1::RecordPipelinesRequest head, const Send& send);

  const std::string application_;
  std::deque<Archive> archives_;
  absl::flat_hash_map<ObjectName, Entry> entries_;
  absl::flat_hash_map<Digest, Extent> modules_;
  std::filesystem::path path_;
  std::fstream file_;
  std::mutex reading_;
  uint64_t file_bytes_ = 0;
};

}  // namespace shadercache::cli
