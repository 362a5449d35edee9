#include "server/lists/lister.h"

#include "base/status_macros.h"
#include "proto/pipeline_descriptions.h"
#include "server/cache/entry_index.h"
#include "server/lists/list_rows.h"
#include "server/lists/record_reader.h"

namespace shadercache {
namespace {

constexpr std::chrono::seconds kPatienceOfAList(60);
constexpr std::chrono::seconds kPatienceOfCounts(1);
constexpr size_t kPageBytes = 256 << 10;
// The counts of more shaders than this are used again, for twenty times as long as they took.
constexpr size_t kManyShaders = 100'000;

uint64_t StartOfHistory(const v1::ListRequest& request, const RequestTable& history) {
  const bool wants_only_hits = request.result() == "hit";
  const bool wants_hits = wants_only_hits || (request.result().empty() && request.cause().empty());
  return std::max(wants_hits ? history.StartOf(/*hits=*/true) : 0,
                  wants_only_hits ? 0 : history.StartOf(/*hits=*/false));
}

}  // namespace

void Lister::Send(v1::ListPage page, size_t count, const MakeRow& make,
                  const std::function<bool(const v1::ListPage&)>& take) {
  for (size_t i = 0, bytes = 0; i < count; ++i) {
    std::optional<v1::ListRow> row = make(i);
    if (!row) continue;
    if (bytes > kPageBytes) {
      if (!take(page)) return;
      page.clear_rows();
      bytes = 0;
    }
    bytes += row->ByteSizeLong();
    *page.add_rows() = *std::move(row);
  }
  take(page);
}

absl::StatusOr<absl::flat_hash_set<uint64_t>> Lister::PinnedKeys(const v1::ListRequest& request,
                                                                 const Grant& grant) const {
  absl::flat_hash_set<uint64_t> keys;
  bool is_known = request.pin().empty();
  const PinSet& pins = cache_.local().data().pins();
  for (const v1::Pin& pin : is_known ? std::vector<v1::Pin>() : pins.List()) {
    if (pin.name() != request.pin() || !grant.Covers(pin.project())) continue;
    is_known = true;
    for (const Digest& key : pins.KeysOf(pin)) keys.insert(entry_index::TagOf(key));
  }
  if (is_known) return keys;
  return absl::NotFoundError("there is no pin named " + request.pin());
}

absl::Status Lister::List(const v1::ListRequest& given, const Grant& grant,
                          const std::function<bool(const v1::ListPage&)>& take) {
  ASSIGN_OR_RETURN(const v1::ListRequest request, Checked(given));
  for (const std::string& project : {request.project(), request.application()}) {
    if (!project.empty()) RETURN_IF_ERROR(grant.RequireProject(project));
  }
  if (request.kind() == "pipelines") {
    ListPipelines(request, grant, take);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(absl::flat_hash_set<uint64_t> pinned, PinnedKeys(request, grant));
  const bool lists_requests = request.kind() == "requests";
  v1::ListPage head;
  Matches matches;
  ASSIGN_OR_RETURN(
      const std::shared_ptr<const void> labels,
      index_.Read(kPatienceOfAList, [&](const ListIndex::Tables& tables) {
        matches = Search(
            request, ListFilter(request, grant, tables, std::move(pinned), has_device()), tables);
        if (lists_requests) head.set_history_starts_at(StartOfHistory(request, tables.requests));
      }));
  head.set_kind(request.kind());
  head.set_total(matches.total);

  const MakeRow make_shader = [&](size_t i) -> std::optional<v1::ListRow> {
    const ResolvedEntry found = PeekByShortKey(cache_, matches.page[i].place);
    if (!found) return std::nullopt;
    v1::ListRow row;
    DescribeEntry(cache_.tools(), found, row);
    row.set_name(std::string(matches.page[i].label->name));
    row.set_project(*matches.page[i].label->project);
    row.set_time(found.named().entry().made_at());
    return row;
  };
  RecordReader records(cache_.local().store(), matches.page);
  const MakeRow make_request = [&](size_t i) -> std::optional<v1::ListRow> {
    const internal::RequestRecord* const record = records.At(i);
    return record == nullptr ? std::nullopt : std::optional(RowOfRequest(cache_, grant, *record));
  };
  Send(head, matches.page.size(), lists_requests ? make_request : make_shader, take);
  return absl::OkStatus();
}

void Lister::ListPipelines(const v1::ListRequest& request, const Grant& grant,
                           const std::function<bool(const v1::ListPage&)>& take) {
  std::vector<PipelineFarm::Listed> found = pipelines_.List(
      [&](const std::string& application) { return WantsProject(request, grant, application); },
      request.target());
  std::erase_if(found, [&](const PipelineFarm::Listed& each) {
    return (!request.result().empty() && request.result() != each.result) ||
           each.seen_at < request.since() ||
           (request.until() != 0 && each.seen_at >= request.until());
  });
  if (request.reverse()) std::ranges::reverse(found);
  v1::ListPage head;
  head.set_kind(request.kind());
  head.set_total(found.size());
  const auto rest = std::span(found).subspan(std::min<uint64_t>(request.offset(), found.size()));
  const MakeRow make = [&](size_t i) -> std::optional<v1::ListRow> {
    const PipelineFarm::Listed& each = rest[i];
    const absl::StatusOr<v1::RecordedPipeline> description =
        pipelines_.catalog().Describe(*each.program, each.id);
    if (!description.ok()) return std::nullopt;
    v1::ListRow row;
    row.set_key(each.id.hex());
    row.set_project(each.where->application());
    row.set_target(each.where->target());
    row.set_time(each.seen_at);
    row.set_result(each.result);
    row.set_message(each.message);
    for (const v1::PipelineObject& object : description->objects()) {
      row.set_name(LabelOf(object.kind(), object.name()));
      if (IsModule(object)) row.add_inputs(Digest::Trusted(object.content()).hex());
    }
    return row;
  };
  Send(head, request.limit() == 0 ? rest.size() : std::min<uint64_t>(request.limit(), rest.size()),
       make, take);
}

std::optional<v1::StoredShaders> Lister::Count(const Grant& grant) {
  std::optional<v1::StoredShaders> counts;
  const auto count = [&](const ListIndex::Tables& tables) {
    const bool is_of_all = grant.projects.empty();
    const Clock::time_point start = Clock::now();
    const std::pair state(tables.version, has_device());
    const bool is_known = is_of_all && (state == counted_for_ || start < counts_last_until_);
    counts = is_known ? counts_
                      : CountShaders(ListFilter({}, grant, tables, {}, state.second),
                                     tables.shaders, state.second);
    if (is_known || !is_of_all) return;
    counts_ = *counts;
    counted_for_ = state;
    if (const Clock::duration taken = Clock::now() - start;
        tables.shaders.rows().size() > kManyShaders)
      counts_last_until_ = start + 20 * taken;
  };
  index_.Read(kPatienceOfCounts, count).IgnoreError();
  return counts;
}

std::optional<v1::ListRow> Lister::RowOf(const Digest& key, const Grant& grant) {
  v1::ListRequest request;
  request.set_text(key.hex());
  std::optional<v1::ListRow> found;
  List(request, grant, [&](const v1::ListPage& page) {
    for (const v1::ListRow& row : page.rows()) {
      if (row.key() == request.text()) found = row;
    }
    return !found;
  }).IgnoreError();
  return found;
}

}  // namespace shadercache
