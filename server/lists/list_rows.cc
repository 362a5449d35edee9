#include "server/lists/list_rows.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "proto/command/bundle.h"
#include "proto/conversions.h"
#include "proto/source/bundle.h"
#include "proto/valid_utf8.h"
#include "server/admin/explanation.h"
#include "server/cache/entry_index.h"
#include "server/cache/miss_diagnosis.h"
#include "server/lists/list_filter.h"

namespace shadercache {
namespace {

constexpr uint64_t kMaxComparedBytes = 1 << 20;
constexpr size_t kMostFilesNamed = 8;

std::string SentenceOf(const v1::OptionChange& change) {
  const auto list = [](const auto& values) {
    return values.empty() ? "not set" : command::WithoutRoots(absl::StrJoin(values, ", "));
  };
  if (change.was().empty() && change.now().empty()) return change.option() + " in another order";
  if (std::ranges::equal(change.was(), change.now()))
    return absl::StrCat(change.option(), " ", list(change.now()), " was edited");
  return absl::StrCat(change.option(), " was ", list(change.was()), ", now ", list(change.now()));
}

Options OptionsOf(const internal::Entry& entry) {
  return FromProto(entry.options()).value_or(Options());
}

// Empty unless the input is source, and small enough to be read for each row of a page.
std::vector<source::File> SourcesOf(const TieredCache& cache, const internal::Entry& entry) {
  if (!IsAlias(entry) || entry.input().size_bytes() > kMaxComparedBytes) return {};
  const auto input = cache.local().FindBlob(NameOf(entry.input()));
  if (input == nullptr) return {};
  return source::Decode(*input).value_or(source::Bundle()).files;
}

std::string DescribeNewInput(const TieredCache& cache, const internal::Entry& was,
                             const internal::Entry& now) {
  const std::vector<source::File> before = SourcesOf(cache, was);
  std::vector<std::string> edited;
  for (const source::File& file : SourcesOf(cache, now)) {
    const auto old = std::ranges::find(before, file.name, &source::File::name);
    if (old != before.end() && old->text != file.text && edited.size() < kMostFilesNamed)
      edited.push_back(file.name == source::kMainName ? "its source" : ShortName(file.name));
  }
  if (!edited.empty()) return absl::StrJoin(edited, ", ") + " changed";
  const uint64_t old_size = was.input().size_bytes();
  const uint64_t new_size = now.input().size_bytes();
  return old_size == new_size
             ? "its bytes changed"
             : absl::StrCat("its bytes changed, from ", old_size, " to ", new_size, " in size");
}

std::vector<std::string> ChangesBetween(const TieredCache& cache, const internal::Entry& was,
                                        const internal::Entry& now) {
  std::vector<std::string> changes;
  if (was.input().sha256() != now.input().sha256())
    changes.push_back(DescribeNewInput(cache, was, now));
  for (const v1::OptionChange& change : shadercache::ChangesBetween(OptionsOf(was), OptionsOf(now)))
    changes.push_back(SentenceOf(change));
  if (was.fingerprint() != now.fingerprint() ||
      (changes.empty() && was.front_end() != now.front_end()))
    changes.emplace_back("the daemon's tools changed");
  return changes;
}

void ExplainMiss(const TieredCache& cache, const Grant& grant,
                 const internal::RequestRecord& record, const ResolvedEntry& found,
                 v1::ListRow& row) {
  const v1::MissReason& reason = record.miss();
  row.set_cause(Name(reason.cause()));
  if (record.previous() != 0 &&
      record.previous() == entry_index::TagOf(Digest::Trusted(record.key())))
    return row.add_changes("nothing changed since its name was last served");
  const ResolvedEntry previous = PeekByShortKey(cache, record.previous());
  // The diagnosis of the miss knows a command's files and arguments.
  const bool is_diagnosed =
      previous && reason.nearest_key() == previous.key().view() && !reason.changes().empty();
  if (previous) row.set_previous_key(previous.key().hex());
  if (previous && found && !is_diagnosed) {
    for (std::string& change :
         ChangesBetween(cache, previous.named().entry(), found.named().entry()))
      row.add_changes(std::move(change));
  } else if (is_diagnosed || (!previous && grant.projects.empty())) {
    for (const v1::OptionChange& change : reason.changes()) row.add_changes(SentenceOf(change));
    row.set_previous_key(absl::BytesToHexString(reason.nearest_key()));
  }
}

}  // namespace

ResolvedEntry PeekByShortKey(const TieredCache& cache, uint64_t key) {
  const std::optional<Digest> whole =
      key == 0 ? std::nullopt
               : cache.local().store().view().IndexedKeyStartingWith(key).value_or(std::nullopt);
  return whole ? PeekLive(cache, *whole) : ResolvedEntry();
}

void DescribeEntry(const Toolset& tools, const ResolvedEntry& found, v1::ListRow& row) {
  const internal::Entry& named = found.named().entry();
  const StateNames state(entry_index::SummaryOf(found.entry()).traits(),
                         tools.device->may_have_device());
  const v1::Error* const refusal = RefusalFor(found.entry(), v1::VERIFY_POLICY_BEST_EFFORT);
  row.set_key(found.key().hex());
  row.set_cached(true);
  row.set_verdict(state.verdict);
  row.set_proof(state.proof);
  row.set_smoke_test(state.smoke_test);
  row.set_side_by_side(state.side_by_side);
  row.set_message(refusal != nullptr ? refusal->message()
                                     : std::string(SelectForDisplay(found.entry()).reason));
  row.set_culprit(found.entry().fault().culprit());
  row.set_compiler(entry_index::SummaryOf(named).traits().compiler());
  for (const absl::string_view line :
       absl::StrSplit(Encode(OptionsOf(named)), '\n', absl::SkipEmpty()))
    row.add_options(std::string(line));
  row.set_micros(found.cost().micros);
  row.set_input_bytes(named.input().size_bytes());
  row.add_inputs(NameOf(named.input()).hex());
}

v1::ListRow RowOfRequest(const TieredCache& cache, const Grant& grant,
                         const internal::RequestRecord& record) {
  v1::ListRow row;
  const ResolvedEntry found =
      record.key().empty() ? ResolvedEntry() : PeekLive(cache, Digest::Trusted(record.key()));
  if (found) DescribeEntry(cache.tools(), found, row);
  row.set_key(absl::BytesToHexString(record.key()));
  row.set_name(record.name());
  row.set_project(record.project());
  row.set_time(record.time());
  row.set_traffic(record.is_farm() ? "farm" : "engine");
  row.set_job(record.job());
  const bool is_error = record.result() == internal::RequestRecord::RESULT_ERROR;
  row.set_result(is_error ? "error" : record.has_miss() ? "miss" : "hit");
  if (is_error) row.set_message(record.message());
  if (record.has_miss()) ExplainMiss(cache, grant, record, found, row);
  return row;
}

}  // namespace shadercache
