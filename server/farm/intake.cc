#include "server/farm/intake.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/toolchain_name.h"
#include "proto/valid_utf8.h"
#include "storage/compression.h"

namespace shadercache {
namespace {

class Sorter {
 public:
  Sorter(const Toolset& tools, EntryCache& cache, const v1::JobSpec& spec)
      : tools_(tools), cache_(cache), spec_(spec) {}

  void Sort(uint32_t index, const ShaderRequest& request,
            const std::optional<internal::Entry>& entry, Tier tier, v1::Item item) {
    if (!entry || !EntryAnswers(tools_, *entry, request.policy))
      return Queue(index, request, std::move(item));
    if (request.toolchain.newer != nullptr && IsTooNew(*entry)) {
      // A pin must hold the refusal too, which it does for all that is queued.
      if (!spec_.pin().empty()) return Queue(index, request, std::move(item));
      const ShaderRequest next = ForNewerToolchain(request);
      return Sort(index, next, PeekEntry(tools_, cache_, next), Tier::kDisk, std::move(item));
    }
    Ending& ending = intake.ended.emplace_back(
        Ending{.name = item.name(), .was_cached = true, .tier = tier, .cost = CostOf(*entry)});
    if (const v1::Error* refusal = RefusalFor(*entry, request.policy)) {
      ending.error = FromProto(*refusal);
      return;
    }
    const Decision decision = *Decide(*entry, request.policy);
    ending.verdict = decision.verdict;
    ending.reason = decision.reason;
    if (spec_.dry_run()) return;
    intake.keys.push_back(request.KeyWith(entry->front_end()));
    cache_.store().Touch(intake.keys.back(), request.asker);
  }

  Intake intake;
  std::vector<uint32_t> inputs_wanted;

 private:
  void Queue(uint32_t index, const ShaderRequest& request, v1::Item item) {
    Intake::Waiting& waiting = intake.waiting.emplace_back();
    if (spec_.dry_run()) return;
    const v1::Blob input = std::move(*item.mutable_input());
    item.clear_input();
    item.mutable_input()->mutable_digest()->set_sha256(request.input.bytes());
    if (!kinds_.contains(request.input)) {
      if (input.has_data()) waiting.frame = Compress(input.data());
      if (!input.has_data() && !cache_.HasBlob(request.input)) inputs_wanted.push_back(index);
      kinds_[request.input] = input.has_data() ? KindOf(input.data()) : KindOfStored(request.input);
    }
    intake.keys.push_back(request.KeyWith(tools_.FrontEndFor(kinds_[request.input])));
    // A rebuild's inputs are stored anyway, and its client cannot pause it.
    if (!spec_.has_from_cache())
      waiting.chore.set_bytes(item.ByteSizeLong() + waiting.frame.size());
    *waiting.chore.mutable_shader() = std::move(item);
  }

  // Only a pin needs to know, for the key.
  InputKind KindOfStored(const Digest& input) {
    const auto bytes = spec_.pin().empty() ? nullptr : cache_.FindBlob(input);
    return bytes == nullptr ? InputKind::kSpirv : KindOf(*bytes);
  }

  const Toolset& tools_;
  EntryCache& cache_;
  const v1::JobSpec& spec_;
  absl::flat_hash_map<Digest, InputKind> kinds_;
};

}  // namespace

absl::StatusOr<v1::JobSpec> CheckSpec(const Toolset& tools, v1::JobSpec spec) {
  if (std::max({spec.name().size(), spec.project().size(), spec.pin().size(),
                spec.resume_token().size()}) > kMaxNameBytes) {
    return absl::InvalidArgumentError("a name, project or pin may have at most 1024 bytes");
  }
  RETURN_IF_ERROR(ReaderFor(tools, spec).status());
  ASSIGN_OR_RETURN(const ToolchainChoice toolchain, ChooseToolchain(tools, spec.toolchain()));
  RETURN_IF_ERROR(JobFor(tools, toolchain).status());
  spec.set_toolchain(toolchain.fingerprint.hex() + (toolchain.newer != nullptr ? kOrNewest : ""));
  return spec;
}

absl::StatusOr<BatchReader> ReaderFor(const Toolset& tools, const v1::JobSpec& spec) {
  v1::Batch batch;
  batch.set_toolchain(spec.toolchain());
  batch.set_verify(spec.verify());
  return BatchReader::Open(tools, batch);
}

absl::StatusOr<v1::AddToJobResponse> AddToJob(const Toolset& tools, EntryCache& cache, Fleet* fleet,
                                              JobBook& book, v1::AddToJobRequest request) {
  if (static_cast<size_t>(request.items_size()) + request.unreadable_size() > kMaxBatchItems ||
      request.tally().size() > Digest::kSize) {
    return absl::InvalidArgumentError(
        "a batch may hold at most 1024 shaders, and its tally 32 bytes");
  }
  v1::AddToJobResponse response;
  v1::Job& job = *response.mutable_job();
  ASSIGN_OR_RETURN(job, book.Get(request.number()));
  if (job.state() != v1::JOB_STATE_OPEN || job.shaders() != request.offset()) return response;

  ASSIGN_OR_RETURN(const BatchReader reader, ReaderFor(tools, job.spec()));
  std::vector<ShaderRequest> asked;
  std::vector<std::optional<internal::Entry>> entries;
  for (v1::Item& item : *request.mutable_items()) {
    item.set_traffic(v1::TRAFFIC_FARM);
    if (!job.spec().has_from_cache() || !job.spec().project().empty())
      item.set_project(job.spec().project());
    ASSIGN_OR_RETURN(asked.emplace_back(), reader.Read(item));
    entries.push_back(PeekEntry(tools, cache, asked.back()));
  }
  std::vector<Tier> tiers(asked.size(), Tier::kDisk);
  // A batch that brings inputs has been looked for already.
  const auto has_data = [](const v1::Item& item) { return item.input().has_data(); };
  if (fleet != nullptr && fleet->link.is_up() && std::ranges::none_of(request.items(), has_data)) {
    fleet->pool.ForEach(asked.size(), [&](size_t i) {
      if (entries[i] && EntryAnswers(tools, *entries[i], asked[i].policy)) return;
      if (const CachedEntry found = fleet->tier.Fetch(asked[i], job.spec().dry_run())) {
        entries[i] = found->entry();
        tiers[i] = Tier::kShared;
      }
      if (!job.spec().has_from_cache() || job.spec().dry_run() || cache.HasBlob(asked[i].input))
        return;
      if (const auto input = fleet->tier.FetchInput(asked[i].input))
        request.mutable_items(i)->mutable_input()->set_data(*input);
    });
  }
  Sorter sorter(tools, cache, job.spec());
  for (size_t i = 0; i < asked.size(); ++i)
    sorter.Sort(i, asked[i], entries[i], tiers[i], std::move(*request.mutable_items(i)));
  response.mutable_inputs_wanted()->Add(sorter.inputs_wanted.begin(), sorter.inputs_wanted.end());
  if (!sorter.inputs_wanted.empty()) return response;
  for (const v1::Finding& file : request.unreadable()) {
    sorter.intake.ended.push_back({ShortName(file.name()), absl::NotFoundError(file.message())});
  }
  ASSIGN_OR_RETURN(
      job, book.Add(request.number(), request.offset(), request.tally(), std::move(sorter.intake)));
  return response;
}

}  // namespace shadercache
