#include "server/admin/pack_check.h"

#include "base/status_macros.h"
#include "server/admin/explanation.h"
#include "server/cache/entry_index.h"
#include "server/common/thread_pool.h"

namespace shadercache {
namespace {

constexpr size_t kPackedIdBytes = Digest::kSize / 2;
constexpr char kInputNotStored[] = "the daemon does not have what it was made of";

absl::Status CheckCanTell(const TieredCache& cache, const v1::CheckPackRequest& request) {
  const auto is_sound = [](const v1::PackedShader& shader) {
    return shader.id().size() == kPackedIdBytes && shader.sha256().size() == Digest::kSize;
  };
  if (static_cast<size_t>(request.shaders_size()) > kMaxPackedShaders ||
      !std::ranges::all_of(request.shaders(), is_sound))
    return absl::InvalidArgumentError(
        "a call takes at most 32,768 shaders, each with an id of 16 bytes and a hash of 32");
  DataFolder& data = cache.local().data();
  if (data.revocations().is_behind() || cache.remote().is_behind()) {
    return absl::UnavailableError(
        "cannot tell: the daemon is behind with withdrawals; try again, and if it stays so, see "
        "whether its disk is full or its bucket away");
  }
  if (const uint32_t loss = data.health().journal_loss_id();
      loss != 0 && loss != request.journal_loss_id()) {
    return absl::DataLossError(
        "cannot tell: the daemon's journal was lost or restored from a backup, so it may have "
        "forgotten withdrawals; make the pack anew");
  }
  return absl::OkStatus();
}

class PackChecker {
 public:
  PackChecker(const TieredCache& cache, Scheduler& compilers, const v1::CheckPackRequest& request,
              const HasGone& has_gone)
      : cache_(cache), compilers_(compilers), request_(request), has_gone_(has_gone) {}

  absl::Status Prepare() {
    const RevocationList& revocations = cache_.local().data().revocations();
    for (uint64_t after = 0;;) {
      v1::ListInvalidationsResponse page = revocations.Read(after);
      if (page.invalidations().empty()) break;
      for (v1::Invalidation& line : *page.mutable_invalidations()) {
        after = line.number();
        if (IsBan(line))
          bans_[(line.has_wrong() ? line.wrong() : line.unproved()).sha256()].push_back(line);
        if (!line.swept() && !IsBan(line) && IsOfPacksTools(line))
          lines_[line.request_id().substr(0, kPackedIdBytes)].push_back(std::move(line));
      }
    }
    for (const v1::PackedShader& shader : request_.shaders()) {
      if (request_.needs_proof() || bans_.contains(shader.sha256()))
        keys_.try_emplace(TagOf(shader));
    }
    if (keys_.empty()) return absl::OkStatus();
    return entry_index::ListRequests(cache_.local().store().view(),
                                     [&](uint64_t tag, const Digest& key) {
                                       if (const auto keys = keys_.find(tag); keys != keys_.end())
                                         keys->second.push_back(key);
                                     });
  }

  // Empty if the shader is fit to ship.
  absl::StatusOr<std::string> ProblemOf(const v1::PackedShader& shader) const {
    const std::vector<ResolvedEntry> entries = EntriesOf(shader);
    std::optional<std::string> withdrawn = BanOn(shader, entries);
    if (!withdrawn) withdrawn = InvalidationOn(shader);
    if (withdrawn) return "withdrawn: " + *withdrawn;
    if (!request_.needs_proof()) return "";
    ASSIGN_OR_RETURN(const std::string unproved, WhyNotProved(shader, entries));
    return unproved.empty() ? "" : "not proved: " + unproved;
  }

 private:
  static uint64_t TagOf(const v1::PackedShader& shader) {
    return entry_index::TagOf(Digest::Trusted(shader.id() + std::string(kPackedIdBytes, '\0')));
  }

  static bool Holds(const internal::Variant& module, const v1::PackedShader& shader) {
    return module.digest().sha256() == shader.sha256();
  }

  // Whether the line is of the pack's toolchain, or of the newer one that takes what is too new for
  // that.
  bool IsOfPacksTools(const v1::Invalidation& line) const {
    const Toolset& tools = cache_.tools();
    const Digest request_id = Digest::Trusted(line.request_id());
    const Digest own = Digest::Trusted(request_.fingerprint());
    const auto is_made_by = [&](const Digest& toolchain) {
      return line.fingerprint() == toolchain.view() ||
             std::ranges::any_of(tools.front_end_fingerprints, [&](const std::string& front_end) {
               return KeyOf(request_id, toolchain, front_end).view() == line.key();
             });
    };
    if (is_made_by(own)) return true;
    if (tools.newest == 0 ||
        !is_made_by(*Digest::FromHex(tools.toolchains[tools.newest].fingerprint())))
      return false;
    const ResolvedEntry under_own = cache_.Peek(
        {.key = KeyOf(request_id, own, ""), .request_id = request_id, .toolchain = {own}});
    return !under_own || IsTooNew(under_own.entry());
  }

  // Under any toolchain, and whether they are revoked or not.
  std::vector<ResolvedEntry> EntriesOf(const v1::PackedShader& shader) const {
    std::vector<ResolvedEntry> entries;
    const auto keys = keys_.find(TagOf(shader));
    if (keys == keys_.end()) return entries;
    for (const Digest& key : keys->second) {
      ResolvedEntry found = cache_.local().Peek(key);
      if (found && !found.entry().has_refusal() &&
          RequestIdOf(found.named().entry()).view().starts_with(shader.id()))
        entries.push_back(std::move(found));
    }
    return entries;
  }

  // The same code can be right for another reference, which it takes an entry to show.
  std::optional<std::string> BanOn(const v1::PackedShader& shader,
                                   const std::vector<ResolvedEntry>& entries) const {
    const auto bans = bans_.find(shader.sha256());
    if (bans == bans_.end()) return std::nullopt;
    const bool is_right_here = std::ranges::any_of(entries, [&](const ResolvedEntry& found) {
      return cache_.policy().IsLive(found) &&
             (Holds(found.entry().reference(), shader) || Holds(found.entry().candidate(), shader));
    });
    return is_right_here ? std::nullopt : std::optional(bans->second.back().reason());
  }

  // The latest line about its request counts. A purge holds only until the same code has been made
  // again.
  std::optional<std::string> InvalidationOn(const v1::PackedShader& shader) const {
    const auto lines = lines_.find(shader.id());
    if (lines == lines_.end()) return std::nullopt;
    const v1::Invalidation& line = lines->second.back();
    if (std::ranges::count(line.still_served(), shader.sha256()) > 0) return std::nullopt;
    const ResolvedEntry now = PeekLive(cache_, Digest::Trusted(line.key()));
    const bool is_back =
        now && (Holds(now.entry().reference(), shader) || Holds(now.entry().candidate(), shader));
    return is_back ? std::nullopt : std::optional(line.reason());
  }

  // Empty if it is proved.
  absl::StatusOr<std::string> WhyNotProved(const v1::PackedShader& shader,
                                           const std::vector<ResolvedEntry>& entries) const {
    const internal::Entry* nearest = nullptr;
    for (const ResolvedEntry& found : entries) {
      const internal::Entry& entry = found.entry();
      if ((HasSoundReference(entry) && Holds(entry.reference(), shader)) ||
          (HasProvedCandidate(entry) && Holds(entry.candidate(), shader)))
        return "";
      if (!entry.unproved_output().empty() && Holds(entry.reference(), shader))
        return entry.unproved_output();
      if (nearest == nullptr || Holds(entry.candidate(), shader)) nearest = &entry;
    }
    return nearest != nullptr ? ProveAgainst(*nearest, Digest::Trusted(shader.sha256()))
                              : kInputNotStored;
  }

  absl::StatusOr<std::string> ProveAgainst(const internal::Entry& entry, const Digest& code) const {
    // A legalization without a proof may itself be wrong.
    const auto reference = cache_.local().FindBlob(
        NameOf(HasSoundReference(entry) ? entry.reference().digest() : entry.input()));
    const auto candidate = cache_.local().FindBlob(code);
    if (reference == nullptr || candidate == nullptr) return kInputNotStored;

    ASSIGN_OR_RETURN(internal::Job job,
                     JobFor(cache_.tools(), NearestToolchain(cache_.tools(), entry)));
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

  const TieredCache& cache_;
  Scheduler& compilers_;
  const v1::CheckPackRequest& request_;
  const HasGone& has_gone_;

  // By artifact.
  absl::flat_hash_map<std::string, std::vector<v1::Invalidation>> bans_;
  // The other lines, by the id that a pack has.
  absl::flat_hash_map<std::string, std::vector<v1::Invalidation>> lines_;
  // By the tag of the request id, for the shaders whose entries are needed.
  absl::flat_hash_map<uint64_t, std::vector<Digest>> keys_;
};

}  // namespace

absl::StatusOr<std::vector<v1::PackProblem>> CheckPack(const TieredCache& cache,
                                                       Scheduler& compilers,
                                                       const v1::CheckPackRequest& request,
                                                       const HasGone& has_gone) {
  RETURN_IF_ERROR(CheckCanTell(cache, request));
  PackChecker checker(cache, compilers, request, has_gone);
  RETURN_IF_ERROR(checker.Prepare());
  std::vector<absl::StatusOr<std::string>> reasons(request.shaders_size(), absl::CancelledError());
  // `ForEach` takes half of the threads.
  ThreadPool(2 * compilers.load().workers).ForEach(reasons.size(), [&](size_t i) {
    if (!has_gone()) reasons[i] = checker.ProblemOf(request.shaders(i));
  });

  std::vector<v1::PackProblem> problems;
  for (size_t i = 0; i < reasons.size(); ++i) {
    RETURN_IF_ERROR(reasons[i].status());
    if (reasons[i]->empty()) continue;
    problems.emplace_back().set_index(i);
    problems.back().set_reason(*reasons[i]);
  }
  return problems;
}

}  // namespace shadercache
