#include "server/web/views.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include "proto/conversions.h"
#include "proto/json.h"
#include "server/admin/explanation.h"
#include "server/cache/entry_index.h"
#include "server/cache/miss_diagnosis.h"

namespace shadercache::views {
namespace {

constexpr size_t kListed = 8;
constexpr size_t kMostFound = 200;

Json RowOf(const Core& core, const ResolvedEntry& found) {
  const v1::Explanation explanation = Explain(core.tools, found);
  const internal::Entry& entry = found.named().entry();
  return {{"key", found.key().hex()},
          {"name", entry.name()},
          {"project", entry.project()},
          {"options", Encode(FromProto(entry.options()).value_or(Options()))},
          {"verdict", explanation.has_refusal() ? "refused" : Name(explanation.verdict())},
          {"reason",
           explanation.has_refusal() ? explanation.refusal().message() : explanation.reason()},
          {"culprit", explanation.culprit()},
          {"micros", found.cost().micros},
          {"input_bytes", entry.input().size_bytes()},
          {"made_at", entry.made_at()}};
}

Json RowsOf(Core& core, const std::vector<Digest>& keys) {
  Json rows = Json::array();
  for (const Digest& key : keys) {
    if (const ResolvedEntry found = PeekLive(core.cache, key)) rows.push_back(RowOf(core, found));
  }
  return rows;
}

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

// The unfinished first, and then the latest.
Json JobsOf(const Core& core) {
  std::vector<v1::Job> jobs = core.jobs.List();
  std::ranges::sort(jobs, std::greater(),
                    [](const v1::Job& job) { return std::pair(IsUnfinished(job), job.number()); });
  jobs.resize(
      std::max<size_t>(std::min(jobs.size(), kListed), std::ranges::count_if(jobs, IsUnfinished)));
  Json rows = Json::array();
  for (const v1::Job& job : jobs) rows.push_back(ToJson(job));
  return rows;
}

}  // namespace

absl::StatusOr<Json> Overview(Core& core, const std::string& span) {
  const auto found = std::ranges::find(kSpans, span, &Span::name);
  if (found == kSpans.end()) return absl::InvalidArgumentError("span is hour, day or month");
  ASSIGN_OR_RETURN(const std::vector<History::Period> periods, core.history.Read(*found));
  Json points = Json::array();
  v1::Activity activity;
  for (const History::Period& period : periods) {
    points.push_back(PointOf(period));
    Add(activity, period.activity);
  }
  v1::Stats stats = core.Stats();
  stats.clear_activity();
  const Transaction store = core.data.store().view();
  return Json{{"stats", ToJson(stats)},
              {"points", std::move(points)},
              {"activity", ToJson(activity)},
              {"steps", StepsOf(activity)},
              {"jobs", JobsOf(core)},
              {"costliest", RowsOf(core, entry_index::Costliest(store, kListed))},
              {"faulty", RowsOf(core, entry_index::Faulty(store, kListed))}};
}

absl::StatusOr<Json> Search(Core& core, const std::string& text) {
  const std::string wanted(absl::StripAsciiWhitespace(text));
  if (wanted.empty() || wanted.size() > kMaxNameBytes)
    return absl::InvalidArgumentError("search for 1 to 1,024 bytes of a name or a digest");
  std::vector<Digest> keys = entry_index::Search(core.data.store().view(), wanted, kMostFound + 1);
  const bool has_more = keys.size() > kMostFound;
  if (has_more) keys.pop_back();
  return Json{{"shaders", RowsOf(core, keys)}, {"has_more", has_more}};
}

absl::StatusOr<Json> Shader(Core& core, const Digest& key) {
  const ResolvedEntry found = PeekLive(core.cache, key);
  if (!found) {
    const auto removal = core.local->RemovalOf(key);
    return absl::NotFoundError(removal ? "this shader has been " + Name(CauseOf(removal->cause))
                                       : "this daemon has no shader with that key");
  }
  const internal::Entry entry = found.Merged();
  Json shader = RowOf(core, found);
  shader["input"] = NameOf(entry.input()).hex();
  shader["has_fault"] = entry.has_fault();
  shader["miss"] = ToJson(entry.miss());
  shader["miss"]["cause"] = Name(entry.miss().cause());
  shader["miss"]["nearest_key"] = absl::BytesToHexString(entry.miss().nearest_key());
  shader["evidence"] = JsonOfEvidence(Explain(core.tools, found).evidence());
  shader["report"] = ToJson(entry.report());
  const internal::Variant& reflected =
      entry.candidate().has_reflection() ? entry.candidate() : entry.reference();
  shader["reflection"] = ToJson(reflected.reflection());
  return shader;
}

}  // namespace shadercache::views
