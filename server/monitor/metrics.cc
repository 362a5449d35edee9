#include "server/monitor/metrics.h"

#include <limits>
#include <map>

#include <prometheus/text_serializer.h>

#include "proto/command/uncached.h"
#include "proto/conversions.h"
#include "server/monitor/activity.h"

namespace shadercache {
namespace {

using prometheus::MetricType;
using Labels = std::vector<prometheus::ClientMetric::Label>;

class Page {
 public:
  // Starts a family. One whose name ends in _total is a counter.
  Page& Start(const std::string& name, const char* help) {
    families_.push_back({"shadercache_" + name, help,
                         name.ends_with("_total") ? MetricType::Counter : MetricType::Gauge});
    return *this;
  }

  Page& Add(double value, Labels labels = {}) {
    families_.back().metric.push_back(
        {.label = std::move(labels), .counter = {value}, .gauge = {value}});
    return *this;
  }

  void Add(const v1::Latency& latency, Labels labels) {
    prometheus::ClientMetric::Histogram histogram{.sample_sum = latency.nanos() / 1e9};
    for (size_t i = 0; i <= kBucketMicros.size(); ++i) {
      if (!latency.counts().empty()) histogram.sample_count += latency.counts(i);
      histogram.bucket.push_back(
          {histogram.sample_count, i < kBucketMicros.size()
                                       ? kBucketMicros[i] / 1e6
                                       : std::numeric_limits<double>::infinity()});
    }
    families_.back().type = MetricType::Histogram;
    families_.back().metric.push_back(
        {.label = std::move(labels), .histogram = std::move(histogram)});
  }

  std::string Text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

template <typename Map>
auto At(const Map& map, const std::string& name) {
  return map.contains(name) ? map.at(name) : typename Map::mapped_type();
}

Labels LabelsOf(const v1::Requests& row, Labels labels = {}) {
  labels.push_back({"project", row.project()});
  labels.push_back({"traffic", row.traffic() == v1::TRAFFIC_FARM ? "farm" : "engine"});
  return labels;
}

// Series start at 0, since Prometheus misses a series' first event otherwise.
void AddRequests(v1::Activity activity, Page& page) {
  v1::Activity zeros;
  for (const v1::Traffic traffic : {v1::TRAFFIC_ENGINE, v1::TRAFFIC_FARM}) {
    v1::Requests& row = *zeros.add_requests();
    row.set_project(kNoProject);
    row.set_traffic(traffic);
  }
  Add(activity, zeros);
  const auto& rows = activity.requests();
  page.Start("requests_total", "Shaders asked for, each once.");
  for (const v1::Requests& row : rows) {
    for (const char* tier : kTierNames)
      page.Add(At(row.hits(), tier), LabelsOf(row, {{"result", "hit"}, {"tier", tier}}));
    page.Add(Total(row.misses()), LabelsOf(row, {{"result", "miss"}, {"tier", "none"}}));
    page.Add(row.errors(), LabelsOf(row, {{"result", "error"}, {"tier", "none"}}));
  }
  page.Start("misses_total", "The misses among the requests, by cause.");
  for (const v1::Requests& row : rows) {
    for (int number = v1::MISS_CAUSE_NEW_SHADER; number <= v1::MissCause_MAX; ++number) {
      const std::string cause = Name(static_cast<v1::MissCause>(number));
      page.Add(At(row.misses(), cause), LabelsOf(row, {{"cause", cause}}));
    }
  }
  page.Start("changed_options_total",
             "Engines' misses for other options, by each option that differed.");
  for (const auto& [option, count] : activity.changed_options())
    page.Add(count, {{"option", option}});
  page.Start("saved_bytes_total", "Inputs that hits did not have to upload.");
  for (const v1::Requests& row : rows) page.Add(row.saved_bytes(), LabelsOf(row));
  page.Start("saved_seconds_total", "What compiling and checking the hits again would have taken.");
  for (const v1::Requests& row : rows) page.Add(row.saved_micros() / 1e6, LabelsOf(row));
  page.Start("local_hits_total", "Hits in clients' local caches. They are not among the requests.")
      .Add(activity.local_hits());
  page.Start("local_saved_seconds_total", "What compiling and checking those would have taken.")
      .Add(activity.locally_saved_micros() / 1e6);
  page.Start("step_duration_seconds", "Time taken, by step.");
  for (const char* step : kStepNames) page.Add(At(activity.latencies(), step), {{"step", step}});
}

void AddEvidence(const v1::Stats& stats, Page& page) {
  const auto add = [&](const auto& counts, const std::string& outcome) {
    page.Add(At(counts, outcome), {{"outcome", outcome}});
  };
  page.Start("proofs_total", "Attempts to prove an entry, by outcome.");
  for (int number = v1::PROOF_OUTCOME_PROVED; number <= v1::ProofOutcome_MAX; ++number)
    add(stats.proofs(), Name(static_cast<v1::ProofOutcome>(number)));
  page.Start("smoke_tests_total", "Smoke tests that have ended, by outcome.");
  for (const auto state : {v1::SMOKE_TEST_PASSED, v1::SMOKE_TEST_FAILED, v1::SMOKE_TEST_NOT_RUN})
    add(stats.smoke_tests(), Name(state));
  page.Start("smoke_tests_waiting", "Entries whose checks on the device have not ended.")
      .Add(stats.smoke_tests_waiting());
  page.Start("side_by_side_runs_total", "Runs of a shader beside its reference, by outcome.");
  for (int number = v1::OUTCOME_VERIFIED; number <= v1::Outcome_MAX; ++number)
    add(stats.side_by_side_runs(), NameOfRun(static_cast<v1::Outcome>(number)));
  page.Start("failed_audits_total", "Proved shaders that differed from their reference.")
      .Add(stats.failed_audits());
}

void AddStored(const v1::Stats& stats, Page& page) {
  page.Start("stored_shaders", "Shaders in the store, by verdict.");
  for (int number = v1::VERDICT_VERIFIED; stats.has_stored() && number <= v1::Verdict_MAX + 1;
       ++number) {
    const std::string verdict =
        number > v1::Verdict_MAX ? "refused" : Name(static_cast<v1::Verdict>(number));
    page.Add(At(stats.stored().verdicts(), verdict), {{"verdict", verdict}});
  }
  page.Start("unverified_shaders", "Those that are not verified, by the 20 commonest obstacles.");
  for (const auto& [obstacle, count] : stats.stored().obstacles())
    page.Add(count, {{"obstacle", obstacle}});
  page.Start("pipelines", "Native pipelines on this daemon's targets.");
  for (const v1::PipelineProgress& row : stats.pipelines()) {
    if (row.elsewhere()) continue;
    for (const auto& [state, count] :
         {std::pair("built", row.built()), {"failed", row.failed()}, {"waiting", row.waiting()}})
      page.Add(count,
               {{"application", row.application()}, {"target", row.target()}, {"state", state}});
  }
}

void AddWork(const v1::Stats& stats, Page& page) {
  page.Start("compiles_total", "Entries and refusals made from an input.").Add(stats.compiles());
  page.Start("source_compiles_total", "Runs of glslang.").Add(stats.source_compiles());
  page.Start("verifications_total", "Checks on the device.").Add(stats.verifications());
  page.Start("verdicts_total", "How compiles ended.");
  for (int number = v1::VERDICT_VERIFIED; number <= v1::Verdict_MAX; ++number) {
    const std::string verdict = Name(static_cast<v1::Verdict>(number));
    page.Add(At(stats.verdicts(), verdict), {{"verdict", verdict}});
  }
  page.Start("queue_depth", "Shaders that wait for a worker.").Add(stats.queued());
  page.Start("turned_away_total", "Tries that found the queue full.").Add(stats.turned_away());
  page.Start("farm_backlog", "Shaders that wait in pre-warming jobs.").Add(stats.farm_backlog());
  page.Start("workers", "Worker processes that compile.").Add(stats.workers());
  page.Start("workers_busy", "Workers that have a shader.").Add(stats.running());
  page.Start("worker_restarts_total", "Workers that crashed, hung or were killed.")
      .Add(stats.worker_restarts());
  page.Start("device_up", "Whether there is a device for smoke tests.").Add(stats.has_device());
}

void AddCommands(const v1::Stats& stats, Page& page) {
  page.Start("commands_total", "The launcher's commands that workers ran, by compiler.");
  for (const v1::Compiler& compiler : stats.compilers())
    page.Add(At(stats.commands(), compiler.identity()), {{"compiler", compiler.identity()}});
  page.Start("uncached_commands_total", "Commands that launchers ran themselves, by reason.");
  for (const char* reason : command::kUncachedNames)
    page.Add(At(stats.uncached_commands(), reason), {{"reason", reason}});
}

void AddStorage(const v1::Stats& stats, Page& page) {
  page.Start("entries", "Entries in the store. A source has one, and so has its SPIR-V.")
      .Add(stats.entries());
  page.Start("store_bytes", "The size of the store's files.").Add(stats.disk_bytes());
  page.Start("store_limit_bytes", "The cap on the size of the store's files.")
      .Add(stats.max_disk_bytes());
  page.Start("evictions_total", "Records dropped to stay under the cap.").Add(stats.evictions());
  const v1::StoreHealth& health = stats.store();
  page.Start("store_writable", "Whether that part of the data folder can be written.")
      .Add(health.cache_error().empty(), {{"part", "cache"}})
      .Add(health.journal_error().empty(), {{"part", "journal"}});
  page.Start("store_damage_total", "Times that damage was found in the cache or the journal.")
      .Add(health.damage_found());
  page.Start("journal_lost_timestamp_seconds",
             "When withdrawals and pins were last found to be lost, or 0 if they never were.")
      .Add(health.journal_lost_at());
  page.Start("link_up", "Whether another server that the daemon is set to use answers.");
  if (stats.has_shared_tier()) page.Add(stats.shared_tier().link().up(), {{"link", "s3"}});
  if (stats.has_valkey()) page.Add(stats.valkey().up(), {{"link", "valkey"}});
  const v1::SharedTier& tier = stats.shared_tier();
  page.Start("shared_fetches_total", "Entries from the shared tier.").Add(tier.fetches());
  page.Start("shared_uploads_total", "Entries to the shared tier.").Add(tier.uploads());
  page.Start("shared_damaged_total", "Objects there that were damaged.").Add(tier.damaged());
  page.Start("shared_backlog", "Entries still to upload.").Add(tier.backlog());
}

}  // namespace

std::string MetricsOf(const v1::Stats& stats) {
  Page page;
  AddRequests(stats.activity(), page);
  AddWork(stats, page);
  AddEvidence(stats, page);
  AddCommands(stats, page);
  AddStorage(stats, page);
  AddStored(stats, page);
  page.Start("denied_total", "Calls and HTTP requests that access control refused.")
      .Add(stats.denied());
  page.Start("refused_connections_total", "Connections closed at once, since too many were open.")
      .Add(stats.refused_connections());
  page.Start("access_file_stale", "Whether the access file is faulty, and an earlier one holds.")
      .Add(!stats.access_error().empty());
  page.Start("uptime_seconds", "Time since the daemon started.").Add(stats.uptime_seconds());
  page.Start("build_info", "Always 1.")
      .Add(1, {{"version", stats.version()},
               {"toolchain", stats.toolchains(0).version()},
               {"device", stats.device().name()}});
  return page.Text();
}

}  // namespace shadercache
