#include "server/farm/job_intake.h"

#include "base/status_macros.h"
#include "proto/identity/input_kind.h"
#include "proto/toolchain_name.h"
#include "proto/valid_utf8.h"
#include "server/farm/shader_executor.h"
#include "storage/compression.h"

namespace shadercache {
namespace {

// Sorts the items of one batch.
class BatchSorter {
 public:
  BatchSorter(const TieredCache& cache, const v1::JobSpec& spec) : cache_(cache), spec_(spec) {}

  void Sort(uint32_t index, const ShaderRequest& request, const ResolvedEntry& found, Tier tier,
            v1::Item item) {
    const Decision decision = cache_.policy().Decide(found, request.policy);
    // A pin must hold the refusal as too new as well, which it does for all that is queued.
    const bool pins = !spec_.pin().empty() && !spec_.dry_run();
    if (!decision.is_final() || (GoesToNewerToolchain(request, found) && pins))
      return Queue(index, request, std::move(item));
    if (GoesToNewerToolchain(request, found)) {
      const ShaderRequest next = request.ForNewerToolchain();
      return Sort(index, next, cache_.Peek(next), Tier::kDisk, std::move(item));
    }
    Answer answer = Answer::From(found, decision, request.policy);
    answer.hit_in = tier;
    batch.ended.push_back(ResultOf(item.name(), answer));
    if (spec_.dry_run() || !answer.error.ok()) return;
    batch.pinned.add_keys(found.key().bytes());
    batch.pinned.add_supporting_keys(found.target->key().bytes());
    cache_.local().Touch(found, request.requester);
  }

  JobBatch batch;
  std::vector<uint32_t> inputs_wanted;

 private:
  struct Input {
    std::string front_end;
    absl::Status fits;
  };

  void Queue(uint32_t index, const ShaderRequest& request, v1::Item item) {
    JobBatch::Waiting waiting;
    if (!spec_.dry_run()) {
      const auto [input, is_new] = inputs_.try_emplace(request.input);
      if (is_new) input->second = TakeInput(index, request.input, item.input(), waiting.frame);
      if (!input->second.fits.ok()) return batch.ended.push_back({item.name(), input->second.fits});
      batch.pinned.add_keys(request.KeyWith(input->second.front_end).bytes());
      item.clear_input();
      item.mutable_input()->mutable_digest()->set_sha256(request.input.bytes());
      // A rebuild's inputs are stored anyway, and its client cannot pause it.
      if (!spec_.has_from_cache())
        waiting.task.set_bytes(item.ByteSizeLong() + waiting.frame.size());
      *waiting.task.mutable_shader() = std::move(item);
    }
    batch.waiting.push_back(std::move(waiting));
  }

  Input TakeInput(uint32_t index, const Digest& digest, const v1::Blob& sent, std::string& frame) {
    Store& store = cache_.local().store();
    const bool is_stored = !sent.has_data() && store.HasBlob(digest);
    // Only a pin needs to know the front end, for the key.
    if (is_stored && spec_.pin().empty()) return {};
    const auto kept = sent.has_data() ? nullptr : cache_.local().FindBlob(digest);
    if (!sent.has_data() && kept == nullptr) {
      inputs_wanted.push_back(index);
      return {};
    }
    const std::string& bytes = sent.has_data() ? sent.data() : *kept;
    if (!is_stored) frame = Compress(bytes);
    return {cache_.tools().FrontEndOf(bytes), store.CheckFits(frame.size())};
  }

  const TieredCache& cache_;
  const v1::JobSpec& spec_;
  absl::flat_hash_map<Digest, Input> inputs_;
};

// With the toolchain as its fingerprint.
absl::StatusOr<v1::JobSpec> CheckSpec(const Toolset& tools, v1::JobSpec spec) {
  if (std::max({spec.name().size(), spec.project().size(), spec.pin().size(),
                spec.resume_token().size()}) > kMaxNameBytes)
    return absl::InvalidArgumentError("a name, project or pin may have at most 1024 bytes");
  RETURN_IF_ERROR(ReaderFor(tools, spec).status());
  ASSIGN_OR_RETURN(const ToolchainChoice toolchain, ChooseToolchain(tools, spec.toolchain()));
  RETURN_IF_ERROR(JobFor(tools, toolchain).status());
  spec.set_toolchain(toolchain.fingerprint.hex() + (toolchain.newer != nullptr ? kOrNewest : ""));
  return spec;
}

absl::StatusOr<std::vector<Digest>> HottestFirst(Store& store, const v1::JobSpec& spec) {
  RETURN_IF_ERROR(store.FlushTouches());
  const uint64_t now = UnixSeconds();
  const uint64_t since = now - std::min(now - 1, spec.from_cache().asked_within_seconds());
  const ProjectId project = IdOfProject(spec.project());
  std::vector<std::pair<double, Digest>> heats;
  RETURN_IF_ERROR(store.view().ScanStats([&](const Digest& key, const AccessStats& stats) {
    if (stats.asked_at >= since &&
        (spec.project().empty() || std::ranges::count(stats.projects, project) > 0))
      heats.emplace_back(stats.HeatAt(now), key);
    return true;
  }));
  std::ranges::sort(heats, std::greater());
  std::vector<Digest> keys(heats.size());
  std::ranges::transform(heats, keys.begin(), [](const auto& heat) { return heat.second; });
  return keys;
}

}  // namespace

absl::StatusOr<v1::Job> JobIntake::Start(v1::JobSpec spec, bool afresh) const {
  ASSIGN_OR_RETURN(spec, CheckSpec(cache_.tools(), std::move(spec)));
  ASSIGN_OR_RETURN(v1::Job job, jobs_.Start(spec, afresh));
  if (!spec.has_from_cache() || job.state() != v1::JOB_STATE_OPEN) return job;
  // The daemon ended while it was listing the shaders, and their order has changed since.
  if (job.shaders() > 0) {
    RETURN_IF_ERROR(jobs_.Cancel(job.number()).status());
    ASSIGN_OR_RETURN(job, jobs_.Start(spec, /*afresh=*/true));
  }
  return FillFromCache(std::move(job));
}

absl::StatusOr<v1::AddToJobResponse> JobIntake::Add(v1::AddToJobRequest request) const {
  if (static_cast<size_t>(request.items_size()) + request.unreadable_size() > kMaxBatchItems ||
      request.tally().size() > Digest::kSize)
    return absl::InvalidArgumentError(
        "a batch may hold at most 1024 shaders, and its tally 32 bytes");
  v1::AddToJobResponse response;
  v1::Job& job = *response.mutable_job();
  ASSIGN_OR_RETURN(job, jobs_.Get(request.number()));
  if (job.state() != v1::JOB_STATE_OPEN || job.shaders() != request.offset()) return response;
  const v1::JobSpec spec = job.spec();

  ASSIGN_OR_RETURN(const BatchReader reader, ReaderFor(cache_.tools(), spec));
  std::vector<ShaderRequest> asked;
  std::vector<ResolvedEntry> found;
  for (v1::Item& item : *request.mutable_items()) {
    item.set_traffic(v1::TRAFFIC_FARM);
    if (!spec.has_from_cache() || !spec.project().empty()) item.set_project(spec.project());
    ASSIGN_OR_RETURN(asked.emplace_back(), reader.Read(item));
    found.push_back(cache_.Peek(asked.back()));
  }

  std::vector<Tier> tiers(asked.size(), Tier::kDisk);
  // A batch that brings inputs has been looked for already.
  const auto has_data = [](const v1::Item& item) { return item.input().has_data(); };
  if (cache_.remote().is_available() && std::ranges::none_of(request.items(), has_data)) {
    cache_.remote().ForEach(asked.size(), [&](size_t i) {
      if (cache_.policy().Decide(found[i], asked[i].policy).is_final()) return;
      using enum TieredCache::Fetching;
      if (ResolvedEntry fetched =
              cache_.Fetch(asked[i], spec.dry_run() ? kOnlyToLook : kAndStore)) {
        found[i] = std::move(fetched);
        tiers[i] = Tier::kShared;
      }
      if (!spec.has_from_cache() || spec.dry_run() || cache_.local().HasBlob(asked[i].input))
        return;
      if (const auto input = cache_.remote().GetInput(asked[i].input))
        request.mutable_items(i)->mutable_input()->set_data(*input);
    });
  }

  BatchSorter sorter(cache_, spec);
  for (size_t i = 0; i < asked.size(); ++i)
    sorter.Sort(i, asked[i], found[i], tiers[i], std::move(*request.mutable_items(i)));
  response.mutable_inputs_wanted()->Add(sorter.inputs_wanted.begin(), sorter.inputs_wanted.end());
  if (!sorter.inputs_wanted.empty()) return response;
  for (const v1::Finding& file : request.unreadable())
    sorter.batch.ended.push_back({ShortName(file.name()), absl::NotFoundError(file.message())});
  ASSIGN_OR_RETURN(
      job, jobs_.Add(request.number(), request.offset(), request.tally(), std::move(sorter.batch)));
  return response;
}

absl::StatusOr<v1::Job> JobIntake::FillFromCache(v1::Job job) const {
  const std::string project = job.spec().project();
  Store& store = cache_.local().store();
  ASSIGN_OR_RETURN(const std::vector<Digest> keys, HottestFirst(store, job.spec()));
  const absl::flat_hash_set<Digest> listed(keys.begin(), keys.end());
  // Several toolchains may have an entry for one request.
  absl::flat_hash_set<Digest> requests;
  for (auto key = keys.begin(); key != keys.end();) {
    v1::AddToJobRequest batch;
    batch.set_number(job.number());
    batch.set_offset(job.shaders());
    for (; key != keys.end() && static_cast<size_t>(batch.items_size()) < kMaxBatchItems; ++key) {
      const ResolvedEntry found = cache_.local().Peek(*key);
      if (!found || found.entry().has_refusal()) continue;
      const internal::Entry& entry = found.named().entry();
      // SPIR-V that was made for a source in this job is rebuilt with that source.
      if (entry.made_for_source() &&
          std::ranges::any_of(store.view().AliasesOf(*key).value_or(std::vector<Digest>()),
                              [&](const Digest& alias) { return listed.contains(alias); }))
        continue;
      if (!requests.insert(RequestIdOf(entry)).second) continue;
      v1::Item& item = *batch.add_items();
      *item.mutable_input()->mutable_digest() = entry.input();
      *item.mutable_options() = entry.options();
      item.set_name(project.empty() ? entry.name() : NameWithin(project, *key, entry));
      item.set_project(project.empty() ? entry.project() : project);
    }
    ASSIGN_OR_RETURN(job, AddStored(std::move(batch)));
  }
  return jobs_.Seal(job.number(), "");
}

// An input can be evicted or found damaged at any time, and only its shader fails for that.
absl::StatusOr<v1::Job> JobIntake::AddStored(v1::AddToJobRequest request) const {
  for (;;) {
    ASSIGN_OR_RETURN(v1::AddToJobResponse response, Add(request));
    const auto& wanted = response.inputs_wanted();
    if (wanted.empty()) return std::move(*response.mutable_job());
    for (const uint32_t index : std::vector(wanted.rbegin(), wanted.rend())) {
      v1::Finding& lost = *request.add_unreadable();
      lost.set_name(request.items(index).name());
      lost.set_message("the daemon no longer has its input");
      request.mutable_items()->DeleteSubrange(index, 1);
    }
  }
}

}  // namespace shadercache
