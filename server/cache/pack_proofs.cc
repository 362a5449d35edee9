#include "server/cache/pack_proofs.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "proto/conversions.h"
#include "proto/size_limits.h"
#include "server/cache/catalogue.h"
#include "server/common/thread_pool.h"
#include "server/workers/await_job.h"

namespace shadercache {
namespace {

constexpr size_t kIdBytes = Digest::kSize / 2;
constexpr char kNotStored[] = "the daemon does not have what it was made of";

uint64_t TagOf(const v1::PackedShader& shader) {
  return catalogue::TagOf(Digest::Trusted(shader.id() + std::string(kIdBytes, '\0')));
}

// A legalization without a proof may itself be wrong.
class PackProver {
 public:
  PackProver(const Toolset& tools, EntryCache& cache, Scheduler& compilers, const HasGone& has_gone)
      : tools_(tools), cache_(cache), compilers_(compilers), has_gone_(has_gone) {}

  // Why the shader is not proved. Empty if it is.
  absl::StatusOr<std::string> Prove(const v1::PackedShader& shader,
                                    const std::vector<Digest>& keys) const {
    const auto is_packed = [&](const internal::Variant& variant) {
      return variant.digest().sha256() == shader.sha256();
    };
    std::optional<internal::Entry> source;
    for (const Digest& key : keys) {
      std::optional<internal::Entry> entry = cache_.Peek(key);
      if (!entry || entry->has_refusal() || !RequestIdOf(*entry).view().starts_with(shader.id()))
        continue;
      if ((HasSoundReference(*entry) && is_packed(entry->reference())) ||
          (HasProvedCandidate(*entry) && is_packed(entry->candidate())))
        return "";
      if (!source || is_packed(entry->candidate())) source = std::move(entry);
    }
    if (!source) return kNotStored;
    return ProveAgainst(*source, Digest::Trusted(shader.sha256()));
  }

 private:
  absl::StatusOr<std::string> ProveAgainst(const internal::Entry& entry, const Digest& code) const {
    const auto reference = cache_.FindBlob(
        NameOf(HasSoundReference(entry) ? entry.reference().digest() : entry.input()));
    const auto candidate = cache_.FindBlob(code);
    if (reference == nullptr || candidate == nullptr) return kNotStored;
    ASSIGN_OR_RETURN(internal::Job job, JobFor(tools_, NearestToolchain(tools_, entry)));
    internal::CompareJob& compare = *job.mutable_compare();
    compare.set_reference(*reference);
    compare.set_candidate(*candidate);
    compare.set_ignore_interface(true);
    *compare.mutable_options()->mutable_front_end() = entry.options().front_end();

    const absl::StatusOr<internal::Comparison> compared =
        AwaitProof(has_gone_, compilers_, std::move(job));
    const absl::Status& status = compared.status();
    if (absl::IsCancelled(status) || absl::IsUnavailable(status) ||
        absl::IsResourceExhausted(status))
      return status;
    if (!compared.ok()) return ToProto(status).message();
    const v1::Proof& proof = compared->proof();
    if (proof.outcome() == v1::PROOF_OUTCOME_PROVED) return "";
    if (!proof.reason().empty()) return proof.reason();
    return compared->check().reason().empty() ? Name(proof.outcome()) : compared->check().reason();
  }

  const Toolset& tools_;
  EntryCache& cache_;
  Scheduler& compilers_;
  const HasGone& has_gone_;
};

}  // namespace

absl::StatusOr<std::vector<v1::PackProblem>> CheckPack(const Toolset& tools, EntryCache& cache,
                                                       Scheduler& compilers,
                                                       const v1::CheckPackRequest& request,
                                                       const HasGone& has_gone) {
  const auto& shaders = request.shaders();
  const auto is_sound = [](const v1::PackedShader& shader) {
    return shader.id().size() == kIdBytes && shader.sha256().size() == Digest::kSize;
  };
  if (static_cast<size_t>(shaders.size()) > kMaxPackedShaders ||
      !std::ranges::all_of(shaders, is_sound)) {
    return absl::InvalidArgumentError(
        "a call takes at most 32,768 shaders, each with an id of 16 bytes and a hash of 32");
  }
  absl::flat_hash_map<uint64_t, std::vector<Digest>> keys_by_tag;
  for (const v1::PackedShader& shader : shaders) keys_by_tag.try_emplace(TagOf(shader));
  RETURN_IF_ERROR(
      catalogue::ListRequests(cache.store().view(), [&](uint64_t tag, const Digest& key) {
        if (const auto keys = keys_by_tag.find(tag); keys != keys_by_tag.end())
          keys->second.push_back(key);
      }));

  const PackProver prover(tools, cache, compilers, has_gone);
  std::vector<absl::StatusOr<std::string>> reasons(shaders.size(), absl::CancelledError());
  // `ForEach` takes half of the threads.
  ThreadPool(2 * compilers.load().workers).ForEach(reasons.size(), [&](size_t i) {
    if (!has_gone()) reasons[i] = prover.Prove(shaders[i], keys_by_tag.at(TagOf(shaders[i])));
  });
  std::vector<v1::PackProblem> unproved;
  for (size_t i = 0; i < reasons.size(); ++i) {
    RETURN_IF_ERROR(reasons[i].status());
    if (reasons[i]->empty()) continue;
    unproved.emplace_back().set_index(i);
    unproved.back().set_reason(*reasons[i]);
  }
  return unproved;
}

}  // namespace shadercache
