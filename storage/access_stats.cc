#include "storage/access_stats.h"

#include <algorithm>
#include <cmath>

namespace shadercache {
namespace {

constexpr size_t kMaxProjects = 32;
constexpr std::chrono::duration<double> kHalfLife = std::chrono::weeks(1);

void Remember(ProjectId project, absl::InlinedVector<ProjectId, 2>& projects) {
  if (projects.size() < kMaxProjects && std::ranges::count(projects, project) == 0)
    projects.push_back(project);
}

}  // namespace

void Accesses::Add(const Requester& requester, uint64_t count) {
  if (!requester.is_farm) by_engines += count;
  if (requester.project) Remember(*requester.project, projects);
}

bool AccessStats::Add(const Accesses& accesses, uint64_t now) {
  for (const ProjectId project : accesses.projects) Remember(project, projects);
  if (accesses.by_engines == 0 && !IsStale(asked_at, now)) return false;
  // What a farm still wants, and no engine does, is as good as newly pre-warmed.
  heat = accesses.by_engines == 0 ? 0 : HeatAt(now) + accesses.by_engines;
  asked_at = accesses.by_engines == 0 ? 0 : now;
  return true;
}

double AccessStats::HeatAt(uint64_t now) const {
  return heat * std::exp2(-static_cast<double>(now - std::min(now, asked_at)) / kHalfLife.count());
}

bool IsStale(uint64_t asked_at, uint64_t now) {
  return asked_at + AccessStats::kStaleAfter.count() < now;
}

uint64_t UnixSeconds() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::seconds(1);
}

}  // namespace shadercache
