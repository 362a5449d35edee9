#include "client/cli/doctor/daemon_checks.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include "client/cli/text.h"
#include "proto/conversions.h"
#include "proto/source/bundle.h"

namespace shadercache::cli {
namespace {

using enum Diagnosis::Level;

constexpr absl::Duration kJournalLossWarningPeriod = absl::Hours(14 * 24);

constexpr char kTrialShader[] = R"(#version 450
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { colour = texture(image, uv); }
)";

bool Has(const v1::Identity& identity, const char* role) {
  return std::ranges::count(identity.roles(), role) > 0;
}

Diagnosis DiagnoseFailedCall(const absl::Status& status) {
  const std::string text(status.message());
  if (absl::IsUnauthenticated(status)) {
    return {kProblem, "access", text,
            "set SHADERCACHE_TOKEN to one that \"shadercached token\" has made, or give --tls-cert "
            "and --tls-key"};
  }
  return {kProblem, "daemon", IsUnreachable(status) ? "it takes the connection, but no call" : text,
          "check that this is its gRPC port and not its HTTP one, and that its --tls-client-ca "
          "signed any certificate of yours"};
}

Diagnosis DiagnoseAccess(const v1::Identity& identity, const std::string& project) {
  if (identity.name().empty()) return {kOk, "access", "the daemon lets everybody do everything"};
  const auto& projects = identity.projects();
  const std::string text =
      absl::StrCat(identity.name(), " may ", absl::StrJoin(identity.roles(), ", "), " in ",
                   projects.empty() ? "all projects" : absl::StrJoin(projects, ", "));
  if (!project.empty() && !projects.empty() && std::ranges::count(projects, project) == 0)
    return {kProblem, "access", text, "ask for a token that covers " + project};
  if (Has(identity, "compile")) return {kOk, "access", text};
  return {kWarning, "access", text, "a miss fails without the role compile"};
}

Diagnosis DiagnoseDevice(const v1::Stats& stats) {
  if (!stats.has_device()) {
    const bool is_intended = absl::StrContains(stats.no_device_reason(), "--device none");
    return {is_intended ? kWarning : kProblem, "device",
            "shaders are proved, but not smoke-tested: " + stats.no_device_reason(),
            "give the daemon a Vulkan 1.3 driver (mesa-vulkan-drivers will do), and restart it"};
  }
  return {kOk, "device", absl::StrCat(stats.device().name(), ", ", stats.device().driver())};
}

Diagnosis DiagnoseToolchain(const v1::Stats& stats, const std::string& wanted) {
  std::vector<std::string> names;
  for (const v1::Toolchain& each : stats.toolchains()) {
    if (wanted.empty() || wanted == each.name() || wanted == each.fingerprint())
      return {kOk, "toolchain", absl::StrCat(each.name(), ": ", each.version())};
    names.push_back(each.name());
  }
  return {kProblem, "toolchain", "the daemon has no toolchain named " + wanted,
          "it has " + absl::StrJoin(names, ", ")};
}

Diagnoses DiagnoseStore(const v1::Stats& stats) {
  Diagnoses diagnoses;
  const auto add = [&](Diagnosis::Level level, const std::string& text, const char* advice) {
    diagnoses.push_back({level, "store", text, advice});
  };
  const v1::StoreHealth& store = stats.store();
  constexpr char kCheckDisk[] = "check that the daemon's disk has room, and can be written";
  if (!store.cache_error().empty())
    add(kProblem, "new entries cannot be stored: " + store.cache_error(), kCheckDisk);
  if (!store.journal_error().empty())
    add(kProblem, "withdrawals, pins and jobs cannot be recorded: " + store.journal_error(),
        kCheckDisk);
  if (store.damage_found() > 0) {
    add(kWarning,
        absl::StrCat("damage was found ", Counted(store.damage_found(), "time", "times"),
                     "; the latest: ", store.last_damage()),
        "check the daemon's disk; its log has the details");
  }
  if (store.journal_lost_at() != 0 &&
      absl::Now() - absl::FromUnixSeconds(store.journal_lost_at()) < kJournalLossWarningPeriod) {
    add(kWarning,
        "withdrawals and pins from before " + Date(store.journal_lost_at()) + " may be lost",
        "repeat earlier purges and pins, and make earlier packs again");
  }
  const std::string usage =
      absl::StrCat(Counted(stats.entries(), "entry", "entries"), ", ",
                   ByteCount(stats.disk_bytes()), " of ", ByteCount(stats.max_disk_bytes()));
  uint64_t evicted = 0;
  for (const v1::Requests& row : stats.activity().requests())
    evicted += row.misses().contains("evicted") ? row.misses().at("evicted") : 0;
  if (10 * evicted > stats.misses()) {
    add(kWarning,
        absl::StrCat(usage, "; ", evicted, " of ", stats.misses(), " misses had been evicted"),
        "raise the daemon's --max-size");
  }
  if (diagnoses.empty()) add(kOk, usage, "");
  return diagnoses;
}

Diagnoses DiagnoseStats(const v1::Stats& stats, const std::string& toolchain) {
  Diagnoses diagnoses = {
      stats.version() == SHADERCACHE_VERSION
          ? Diagnosis{kOk, "daemon", "version " + stats.version()}
          : Diagnosis{kWarning, "daemon",
                      "version " + stats.version() + ", and this command is " SHADERCACHE_VERSION,
                      "upgrade the older one"},
      DiagnoseDevice(stats), DiagnoseToolchain(stats, toolchain)};
  std::ranges::move(DiagnoseStore(stats), std::back_inserter(diagnoses));
  const auto warn = [&](const char* subject, const std::string& text, const char* advice) {
    if (!text.empty()) diagnoses.push_back({kWarning, subject, text, advice});
  };
  warn("dxil", stats.front_ends().no_dxil_reason(), "");
  warn("access", stats.access_error(),
       "mend the access file; until then its last sound version holds");
  warn("workers", stats.sandbox_gap(), "");
  if (stats.refused_connections() > 0)
    warn("connection",
         Counted(stats.refused_connections(), "connection was", "connections were") +
             " refused, since the daemon had as many as it can hold",
         "raise the daemon's limit on open files, or add a daemon");
  if (stats.failed_audits() > 0)
    warn("audits",
         Counted(stats.failed_audits(), "proved shader differed", "proved shaders differed"),
         "the daemon's log names them; please report it");
  if (stats.worker_restarts() > 0)
    warn("workers", Counted(stats.worker_restarts(), "was lost", "were lost"),
         "the daemon's log says how");
  for (const v1::Link& link : {stats.shared_tier().link(), stats.valkey()}) {
    if (link.name().empty()) continue;
    diagnoses.push_back(link.up()
                            ? Diagnosis{kOk, "cluster", link.name()}
                            : Diagnosis{kProblem, "cluster", link.name() + ": " + link.reason(),
                                        "the daemon shares less until that is back"});
  }
  return diagnoses;
}

Diagnosis TryShader(const AdminClient& client, const RequestSettings& settings) {
  const std::string shader =
      source::Encode({.stage = v1::STAGE_FRAGMENT, .files = {{source::kMainName, kTrialShader}}});
  const absl::StatusOr<v1::VerifyResponse> trial =
      client.Verify(shader, shader, /*ignore_interface=*/false, settings);
  if (!trial.ok()) {
    return {kProblem, "trial", absl::StrCat("a small shader failed: ", trial.status().message()),
            "restart the daemon if its programs have been replaced, and see its log"};
  }
  if (trial->check().outcome() == v1::OUTCOME_VERIFIED)
    return {kOk, "trial", "a small shader was built, validated and proved"};
  return {kProblem, "trial", "a small shader was not proved: " + trial->proof().reason(),
          "report this, since the shader was compared with itself"};
}

}  // namespace

Diagnoses CheckDaemon(const AdminClient& client, const RequestSettings& settings) {
  const absl::StatusOr<v1::Identity> identity = client.Identify();
  if (!identity.ok()) return {DiagnoseFailedCall(identity.status())};
  Diagnoses diagnoses = {DiagnoseAccess(*identity, settings.project)};
  if (!Has(*identity, "read")) return diagnoses;
  const absl::StatusOr<v1::Stats> stats = client.Stats();
  if (!stats.ok()) return {DiagnoseFailedCall(stats.status())};
  std::ranges::move(DiagnoseStats(*stats, settings.toolchain), std::back_inserter(diagnoses));
  if (Has(*identity, "compile") && DiagnoseToolchain(*stats, settings.toolchain).level == kOk)
    diagnoses.push_back(TryShader(client, settings));
  return diagnoses;
}

}  // namespace shadercache::cli
