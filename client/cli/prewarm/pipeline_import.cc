#include "client/cli/prewarm/pipeline_import.h"

#include <future>

#include <absl/strings/str_cat.h>

#include "client/rpc/retry.h"
#include "proto/pipeline_descriptions.h"
#include "proto/valid_utf8.h"
#include "proto/vulkan/key_features.h"
#include "storage/fossilize_format.h"

namespace shadercache::cli {
namespace {

// Libraries may hold libraries.
constexpr int kMaxDepthOfObjects = 32;
constexpr size_t kMaxSetupsOfAnArchive = 256;

absl::Status TemporaryFileError() {
  return absl::UnavailableError("cannot use a temporary file for the pipelines; is its disk full?");
}

}  // namespace

PipelineImport::~PipelineImport() {
  file_.close();
  if (std::error_code gone; !path_.empty()) remove(path_, gone);
}

absl::StatusOr<PipelineImport::Extent> PipelineImport::Spool(std::string_view bytes) {
  if (std::error_code error; path_.empty()) {
    path_ =
        std::filesystem::temp_directory_path(error) / absl::StrCat("shadercache-", RandomBits());
    file_.open(path_, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    // Where the system allows this, nobody else can read it, and no crash leaves it behind.
    remove(path_, error);
  }
  if (!file_.write(bytes.data(), static_cast<std::streamsize>(bytes.size())))
    return TemporaryFileError();
  return Extent{std::exchange(file_bytes_, file_bytes_ + bytes.size()), bytes.size()};
}

// A failure stays in the file's state.
std::string PipelineImport::Unspool(Extent extent) {
  std::string bytes(extent.size, '\0');
  const std::lock_guard lock(reading_);
  file_.seekg(static_cast<std::streamoff>(extent.offset))
      .read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  return bytes;
}

void PipelineImport::StartArchive(const std::string& name) { archives_.push_back({name}); }

absl::Status PipelineImport::AddModule(uint64_t name, std::string_view spirv) {
  if (spirv.empty()) return absl::OkStatus();
  const Digest digest = Digest::Of(spirv);
  entries_.try_emplace({vulkan::HandleType::kModule, name},
                       Entry{v1::PipelineObject::KIND_SHADER_MODULE, digest.bytes()});
  if (modules_.contains(digest)) return absl::OkStatus();
  ASSIGN_OR_RETURN(modules_[digest], Spool(spirv));
  return absl::OkStatus();
}

absl::Status PipelineImport::AddEntry(uint32_t tag, uint64_t hash,
                                      const absl::StatusOr<std::string_view>& payload) {
  Archive& archive = archives_.back();
  if (tag == fossilize::kApplicationTag && payload.ok() &&
      archive.heads.size() < kMaxSetupsOfAnArchive) {
    if (std::optional<v1::RecordPipelinesRequest> head = ReadApplication(*payload))
      archive.heads.emplace_back(hash, *std::move(head));
  }
  if (const auto link =
          tag == fossilize::kLinkTag && payload.ok() ? ScanLink(*payload) : std::nullopt)
    archive.links.insert(*link);
  const auto* const kind = std::ranges::find(kObjectKinds, tag, &ObjectKind::tag);
  if (kind == kObjectKinds.end()) return absl::OkStatus();
  std::optional<CapturedObject> object = payload.ok() ? ScanObject(*payload) : std::nullopt;
  // The loss of any other object shows when a pipeline lacks it.
  if (!object && IsPipeline(kind->kind)) ++archive.unread["its entry in the archive is damaged"];
  if (!object) return absl::OkStatus();
  const auto [at, is_new] =
      entries_.try_emplace({vulkan::HandleTypeOf(object->kind), object->name}, Entry{object->kind});
  if (IsPipeline(object->kind)) archive.pipelines.push_back(object->name);
  if (!is_new) return absl::OkStatus();
  at->second.uses = std::move(object->uses);
  if (!IsPipeline(object->kind)) {
    at->second.content = object->json;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(at->second.extent, Spool(object->json));
  return absl::OkStatus();
}

// An object that no archive has is left out, and the daemon fails the pipeline for it.
bool PipelineImport::Describe(const ObjectName& name, int depth,
                              absl::flat_hash_set<ObjectName>& added,
                              v1::RecordedPipeline& pipeline, size_t& bytes) {
  const auto found = entries_.find(name);
  if (found == entries_.end() || !added.insert(name).second) return true;
  const Entry& entry = found->second;
  bytes += entry.content.size() + entry.extent.size;
  if (depth > kMaxDepthOfObjects || bytes > kMaxDescriptionBytes) return false;
  for (const ObjectName& used : entry.uses) {
    if (!Describe(used, depth + 1, added, pipeline, bytes)) return false;
  }
  v1::PipelineObject& object = *pipeline.add_objects();
  object.set_kind(entry.kind);
  object.set_name(name.second);
  object.set_content(IsPipeline(entry.kind) ? Unspool(entry.extent) : entry.content);
  return true;
}

// A pipeline is built as each application that made it would, or else as the first.
absl::Status PipelineImport::SendArchive(Archive& archive, const Send& send) {
  const auto any =
      std::ranges::find_if(archives_, [](const Archive& each) { return !each.heads.empty(); });
  if (archive.heads.empty() && any != archives_.end()) archive.heads = {any->heads.front()};
  if (archive.heads.empty())
    *archive.heads.emplace_back().second.mutable_setup() =
        vulkan::SetupOf(VK_API_VERSION_1_3, std::set<std::string>());
  std::vector<std::vector<uint64_t>> names(archive.heads.size());
  for (const uint64_t name : archive.pipelines) {
    bool is_linked = false;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!archive.links.contains({archive.heads[i].first, name})) continue;
      names[i].push_back(name);
      is_linked = true;
    }
    if (!is_linked) names.front().push_back(name);
  }
  for (size_t i = 0; i < names.size(); ++i)
    RETURN_IF_ERROR(SendPipelines(archive, names[i], archive.heads[i].second, send));
  return absl::OkStatus();
}

absl::Status PipelineImport::SendPipelines(Archive& archive, const std::vector<uint64_t>& names,
                                           v1::RecordPipelinesRequest head, const Send& send) {
  if (!application_.empty() || head.application().name().empty())
    head.mutable_application()->set_name(
        ShortName(application_.empty() ? archive.name : application_));
  RecordingBatch batch(std::move(head));
  std::string module;
  const FindModule find_module = [&](const Digest& digest) -> std::string_view {
    return module = modules_.contains(digest) ? Unspool(modules_.at(digest)) : "";
  };
  // The daemon takes one batch while the next is described.
  std::future<absl::Status> sending;
  const auto await = [&] { return sending.valid() ? sending.get() : absl::OkStatus(); };
  const auto flush = [&]() -> absl::Status {
    RETURN_IF_ERROR(await());
    if (!file_) return TemporaryFileError();
    v1::RecordPipelinesRequest request = batch.Take();
    request.mutable_unrecorded()->insert(archive.unread.begin(), archive.unread.end());
    if (!request.pipelines().empty() || !archive.unread.empty())
      sending = std::async(std::launch::async,
                           [&send, &find_module, request = std::move(request)]() mutable {
                             return send(request, find_module);
                           });
    return absl::OkStatus();
  };
  for (const uint64_t name : names) {
    using enum RecordingBatch::Fit;
    v1::RecordedPipeline pipeline;
    absl::flat_hash_set<ObjectName> added;
    size_t bytes = 0;
    RecordingBatch::Fit fit = kTooLarge;
    if (Describe({vulkan::HandleType::kPipeline, name}, 0, added, pipeline, bytes)) {
      while ((fit = batch.Add(pipeline)) == kBatchIsFull) RETURN_IF_ERROR(flush());
    }
    if (fit == kTooLarge) ++archive.unread["its description is over 2 MiB, or 32 libraries deep"];
  }
  RETURN_IF_ERROR(flush());
  return await();
}

absl::Status PipelineImport::Finish(const Send& send) {
  for (Archive& archive : archives_) RETURN_IF_ERROR(SendArchive(archive, send));
  return absl::OkStatus();
}

size_t PipelineImport::count() const {
  return std::ranges::count_if(entries_,
                               [](const auto& entry) { return IsPipeline(entry.second.kind); });
}

std::map<std::string, uint64_t> PipelineImport::unread() const {
  std::map<std::string, uint64_t> all;
  for (const Archive& archive : archives_) {
    for (const auto& [cause, count] : archive.unread) all[cause] += count;
  }
  return all;
}

}  // namespace shadercache::cli
