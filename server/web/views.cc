#include "server/web/views.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include "base/status_macros.h"
#include "proto/conversions.h"
#include "proto/json.h"
#include "proto/valid_utf8.h"
#include "server/admin/explanation.h"
#include "server/lists/list_rows.h"

namespace shadercache::views {
namespace {

constexpr size_t kListed = 8;
constexpr uint64_t kMostRowsOfAPage = 500;

Json PointOf(const History::Period& period) {
  uint64_t hits = 0;
  uint64_t misses = 0;
  for (const v1::Requests& row : period.activity.requests()) {
    if (row.traffic() == v1::TRAFFIC_FARM) continue;
    hits += Total(row.hits());
    misses += Total(row.misses());
  }
  return {{"start", period.start}, {"hits", hits}, {"misses", misses}};
}

Json StepsOf(const v1::Activity& activity) {
  Json steps = Json::array();
  for (const char* step : kStepNames) {
    if (!activity.latencies().contains(step)) continue;
    const v1::Latency& latency = activity.latencies().at(step);
    steps.push_back({{"step", step},
                     {"count", CountOf(latency)},
                     {"median", Quantile(latency, 0.5)},
                     {"p99", Quantile(latency, 0.99)}});
  }
  return steps;
}

}  // namespace

absl::StatusOr<Json> Overview(Core& core, const Grant& grant, const std::string& span) {
  const auto found = std::ranges::find(kSpans, span, &Span::name);
  if (found == kSpans.end()) return absl::InvalidArgumentError("span is hour, day or month");
  ASSIGN_OR_RETURN(std::vector<History::Period> periods, core.history.Read(*found));
  Json points = Json::array();
  v1::Activity activity;
  for (History::Period& period : periods) {
    KeepProjectsOf(grant, period.activity);
    points.push_back(PointOf(period));
    Add(activity, period.activity);
  }
  v1::Stats stats = core.StatsFor(grant);
  stats.clear_activity();
  v1::ListRequest costliest;
  costliest.set_sort("cost");
  v1::ListRequest faulty;
  faulty.set_faulty(true);
  const auto first_of = [&](v1::ListRequest request) {
    request.set_limit(kListed);
    // Otherwise the page would wait for the index to load.
    return stats.has_stored() ? List(core, grant, request).value_or(Json()) : Json();
  };
  return Json{{"stats", ToJson(stats)},       {"points", std::move(points)},
              {"activity", ToJson(activity)}, {"steps", StepsOf(activity)},
              {"jobs", Jobs(core, grant)},    {"costliest", first_of(costliest)},
              {"faulty", first_of(faulty)}};
}

Json Jobs(Core& core, const Grant& grant) {
  std::vector<v1::Job> jobs;
  for (v1::Job& job : core.jobs.List()) {
    if (grant.Covers(job.spec().project()))
      jobs.push_back(core.pipelines.WithPipelines(std::move(job)));
  }
  std::ranges::sort(jobs, std::greater(),
                    [](const v1::Job& job) { return std::pair(IsUnfinished(job), job.number()); });
  Json rows = Json::array();
  for (const v1::Job& job : jobs) rows.push_back(ToJson(job));
  return rows;
}

absl::StatusOr<v1::ListRequest> ListRequestOf(const Parameters& parameters) {
  v1::ListRequest request;
  for (const auto& [name, value] : parameters) {
    const google::protobuf::FieldDescriptor* const field =
        v1::ListRequest::descriptor()->FindFieldByName(name);
    if (field == nullptr)
      return absl::InvalidArgumentError("lists have no filter named " + ShortName(name));
    if (field->type() == google::protobuf::FieldDescriptor::TYPE_STRING) {
      v1::ListRequest::GetReflection()->SetString(&request, field, ValidUtf8(value));
    } else if (uint64_t number = 0;
               field->type() == google::protobuf::FieldDescriptor::TYPE_UINT64 &&
               absl::SimpleAtoi(value, &number)) {
      v1::ListRequest::GetReflection()->SetUInt64(&request, field, number);
    } else if (bool is_on = false; field->type() == google::protobuf::FieldDescriptor::TYPE_BOOL &&
                                   absl::SimpleAtob(value, &is_on)) {
      v1::ListRequest::GetReflection()->SetBool(&request, field, is_on);
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("the filter ", name, " cannot be ", ShortName(value)));
    }
  }
  return request;
}

absl::StatusOr<Json> List(Core& core, const Grant& grant, v1::ListRequest request) {
  if (request.limit() == 0 || request.limit() > kMostRowsOfAPage)
    request.set_limit(kMostRowsOfAPage);
  v1::ListPage whole;
  RETURN_IF_ERROR(core.lists.List(request, grant, [&](const v1::ListPage& page) {
    whole.MergeFrom(page);
    return true;
  }));
  return ToJson(whole);
}

absl::StatusOr<Json> Shader(Core& core, const Grant& grant, const Digest& key) {
  const absl::StatusOr<v1::Explanation> explained = ExplainKey(grant, core.cache, key.bytes());
  const ResolvedEntry found = explained.ok() ? PeekLive(core.cache, key) : ResolvedEntry();
  if (!found)
    return absl::NotFoundError(explained.ok()
                                   ? "this shader has been " + Name(explained->miss().cause())
                                   : "this daemon has no shader with that key");
  const internal::Entry entry = found.Merged();
  v1::ListRow row;
  if (grant.Covers(entry.project())) {
    row.set_name(entry.name());
    row.set_project(entry.project());
  } else if (const std::optional<v1::ListRow> own = core.lists.RowOf(key, grant)) {
    row.set_name(own->name());
    row.set_project(own->project());
  }
  row.set_time(entry.made_at());
  DescribeEntry(core.tools, found, row);
  Json shader = ToJson(row);
  shader["has_fault"] = entry.has_fault();
  shader["miss"] = ToJson(explained->miss());
  shader["miss"]["cause"] = Name(explained->miss().cause());
  shader["miss"]["nearest_key"] = absl::BytesToHexString(explained->miss().nearest_key());
  shader["evidence"] = JsonOfEvidence(explained->evidence());
  shader["report"] = ToJson(entry.report());
  const internal::Variant& reflected =
      entry.candidate().has_reflection() ? entry.candidate() : entry.reference();
  shader["reflection"] = ToJson(reflected.reflection());
  return shader;
}

}  // namespace shadercache::views
