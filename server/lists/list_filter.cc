#include "server/lists/list_filter.h"

#include <algorithm>
#include <cstring>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "server/monitor/activity.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

using Choices = std::vector<std::string>;

// Fewer would match by chance, and hide the names that do.
constexpr size_t kLeastHexDigits = 6;
constexpr size_t kDigitsOfAShortKey = 16;

// In the order of `RequestRecord::Result`.
const Choices kResults = {"hit", "miss", "error"};

// Those of the numbers from 1 on.
template <typename Enum>
Choices NamesUpTo(Enum last, std::string (*name)(Enum), Choices more = {}) {
  Choices names;
  for (int number = 1; number <= last; ++number) names.push_back(name(static_cast<Enum>(number)));
  for (std::string& each : more) names.push_back(std::move(each));
  return names;
}

absl::Status CheckChoice(const char* field, const std::string& given, const Choices& choices) {
  if (given.empty() || std::ranges::count(choices, given) > 0) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the ", field, " must be one of ", absl::StrJoin(choices, ", ")));
}

int PositionOf(const std::string& given, const Choices& choices) {
  return static_cast<int>(std::ranges::find(choices, given) - choices.begin());
}

bool FiltersByEntry(const v1::ListRequest& request) {
  return request.faulty() || !absl::StrCat(request.verdict(), request.proof(), request.smoke_test(),
                                           request.side_by_side(), request.obstacle(),
                                           request.compiler(), request.pin())
                                  .empty();
}

bool IsUnsetOr(const std::string& wanted, const std::string& value) {
  return wanted.empty() || wanted == value;
}

}  // namespace

absl::StatusOr<v1::ListRequest> Checked(v1::ListRequest request) {
  // People type "not-proved" and "Evicted" too.
  for (std::string* word :
       {request.mutable_kind(), request.mutable_result(), request.mutable_cause(),
        request.mutable_verdict(), request.mutable_proof(), request.mutable_smoke_test(),
        request.mutable_side_by_side()}) {
    absl::AsciiStrToLower(word);
    std::ranges::replace_if(*word, [](char letter) { return letter == '-' || letter == ' '; }, '_');
  }
  absl::StripAsciiWhitespace(request.mutable_text());
  if (request.text().size() > kMaxNameBytes)
    return absl::InvalidArgumentError("search for at most 1,024 bytes of a name or a digest");
  const bool is_of_requests =
      request.job() != 0 || !request.cause().empty() || !request.traffic().empty();
  if (request.kind().empty())
    request.set_kind(!request.target().empty()                     ? "pipelines"
                     : is_of_requests || !request.result().empty() ? "requests"
                                                                   : "shaders");
  const bool lists_pipelines = request.kind() == "pipelines";
  RETURN_IF_ERROR(CheckChoice("list", request.kind(), {"shaders", "requests", "pipelines"}));
  if (request.kind() == "shaders" && (is_of_requests || !request.result().empty()))
    return absl::InvalidArgumentError(
        "only requests have a result, a cause, a kind of traffic and a job");
  if (lists_pipelines && (is_of_requests || FiltersByEntry(request) || !request.text().empty() ||
                          !request.sort().empty()))
    return absl::InvalidArgumentError(
        "pipelines are filtered by application, target, result and time alone, and are not sorted");
  if (!lists_pipelines && !request.target().empty())
    return absl::InvalidArgumentError("only pipelines have a target");
  RETURN_IF_ERROR(CheckChoice("result", request.result(),
                              lists_pipelines ? Choices{"built", "failed", "waiting"} : kResults));
  RETURN_IF_ERROR(CheckChoice("cause", request.cause(), NamesUpTo(v1::MissCause_MAX, Name)));
  RETURN_IF_ERROR(CheckChoice("traffic", request.traffic(), {"engine", "farm"}));
  RETURN_IF_ERROR(
      CheckChoice("verdict", request.verdict(), NamesUpTo(v1::Verdict_MAX, Name, {"refused"})));
  RETURN_IF_ERROR(CheckChoice("proof", request.proof(),
                              NamesUpTo(v1::ProofOutcome_MAX, Name, {Name(v1::ProofOutcome())})));
  RETURN_IF_ERROR(
      CheckChoice("smoke test", request.smoke_test(), NamesUpTo(v1::SmokeTest_MAX, Name)));
  RETURN_IF_ERROR(CheckChoice("side-by-side run", request.side_by_side(),
                              NamesUpTo(v1::Outcome_MAX, NameOfRun, {NameOfRun(v1::Outcome())})));
  RETURN_IF_ERROR(CheckChoice("sort", request.sort(), {"time", "cost", "size", "name"}));
  return request;
}

StateNames::StateNames(const ShaderTable::Traits& traits, bool has_device) : verdict("refused") {
  if (traits.verdict() == v1::VERDICT_UNSPECIFIED) return;
  verdict = Name(traits.verdict());
  proof = Name(traits.proof());
  smoke_test =
      Name(traits.smoke_test() == v1::SMOKE_TEST_PENDING && !has_device ? v1::SMOKE_TEST_NO_DEVICE
                                                                        : traits.smoke_test());
  side_by_side = NameOfRun(traits.side_by_side());
}

bool WantsProject(const v1::ListRequest& request, const Grant& grant, const std::string& project) {
  const std::string& shown = project.empty() ? kNoProject : project;
  return grant.Covers(project) && IsUnsetOr(request.project(), shown) &&
         IsUnsetOr(request.application(), shown);
}

ListFilter::ListFilter(const v1::ListRequest& request, const Grant& grant,
                       const ListIndex::Tables& tables, absl::flat_hash_set<uint64_t> pinned,
                       bool has_device)
    : text_(request.text()),
      since_(request.since()),
      until_(request.until() == 0 ? UINT64_MAX : request.until()),
      job_(request.job()),
      has_pin_(!request.pin().empty()),
      pinned_(std::move(pinned)),
      needs_entry_(FiltersByEntry(request)) {
  if (!request.result().empty()) result_ = PositionOf(request.result(), kResults);
  if (!request.cause().empty())
    cause_ = 1 + PositionOf(request.cause(), NamesUpTo(v1::MissCause_MAX, Name));
  if (!request.traffic().empty()) is_farm_ = request.traffic() == "farm";

  Choices named = grant.projects;
  for (const std::string& name : {request.project(), request.application()}) {
    if (!name.empty()) named.push_back(name == kNoProject ? "" : name);
  }
  if (!named.empty()) projects_.emplace();
  for (const std::string& name : named) {
    if (WantsProject(request, grant, name)) projects_->push_back(tables.labels.FindProject(name));
  }

  if (text_.size() >= kLeastHexDigits && std::ranges::all_of(text_, absl::ascii_isxdigit)) {
    const size_t missing_bits =
        4 * (kDigitsOfAShortKey - std::min(text_.size(), kDigitsOfAShortKey));
    digest_ = ParseHex(text_.substr(0, kDigitsOfAShortKey)) << missing_bits;
    digest_mask_ = UINT64_MAX << missing_bits;
  }

  for (const ShaderTable::Traits& traits : tables.shaders.traits()) {
    const StateNames state(traits, has_device);
    takes_state_.push_back(IsUnsetOr(request.verdict(), state.verdict) &&
                           IsUnsetOr(request.proof(), state.proof) &&
                           IsUnsetOr(request.smoke_test(), state.smoke_test) &&
                           IsUnsetOr(request.side_by_side(), state.side_by_side) &&
                           IsUnsetOr(request.obstacle(), traits.obstacle()) &&
                           (traits.is_faulty() || !request.faulty()));
    takes_compiler_.push_back(absl::StartsWithIgnoreCase(
        traits.compiler().empty() ? kNoProject : traits.compiler(), request.compiler()));
  }
}

bool ListFilter::Takes(const Label& label, uint64_t key, uint64_t input) const {
  if (projects_ && std::ranges::find(*projects_, label.project) == projects_->end()) return false;
  return text_.empty() ||
         (digest_mask_ != 0 &&
          ((key & digest_mask_) == digest_ || (input != 0 && (input & digest_mask_) == digest_))) ||
         // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a zero follows the name.
         strcasestr(label.name.data(), text_.c_str()) != nullptr;
}

}  // namespace shadercache
