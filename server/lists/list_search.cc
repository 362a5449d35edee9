#include "server/lists/list_search.h"

#include <algorithm>

#include "server/monitor/activity.h"

namespace shadercache {
namespace {

using ShaderRow = ShaderTable::Row;

constexpr size_t kMaxObstaclesCounted = 20;

// Keeps the first of the matches in their order, in time that is linear in their number.
class Ranking {
 public:
  explicit Ranking(const v1::ListRequest& request)
      : offset_(std::min<uint64_t>(request.offset(), UINT32_MAX)),
        wanted_(request.limit() == 0 ? UINT32_MAX
                                     : offset_ + std::min<uint64_t>(request.limit(), UINT32_MAX)),
        before_{request.sort() == "name", request.reverse()} {}

  void Add(const Match& match) {
    ++total_;
    if (last_ && !before_(match, *last_)) return;
    kept_.push_back(match);
    if (kept_.size() > 2 * wanted_ + 1024) Cut();
  }

  Matches Finish() && {
    if (kept_.size() > wanted_) Cut();
    const auto first = kept_.begin() + static_cast<ptrdiff_t>(std::min(offset_, kept_.size()));
    std::ranges::nth_element(kept_, first, before_);
    kept_.erase(kept_.begin(), first);
    std::ranges::sort(kept_, before_);
    return {total_, std::move(kept_)};
  }

 private:
  // The place breaks ties, so that pages neither overlap nor leave gaps.
  struct Before {
    bool operator()(const Match& one, const Match& other) const {
      const std::strong_ordering names =
          by_name ? one.label->name <=> other.label->name : std::strong_ordering::equal;
      const std::strong_ordering order =
          std::is_neq(names) ? names
                             : std::tie(other.rank, other.place) <=> std::tie(one.rank, one.place);
      return is_reversed ? std::is_gt(order) : std::is_lt(order);
    }

    bool by_name;
    bool is_reversed;
  };

  void Cut() {
    std::ranges::nth_element(kept_, kept_.begin() + static_cast<ptrdiff_t>(wanted_) - 1, before_);
    kept_.resize(wanted_);
    last_ = kept_.back();
  }

  const uint64_t offset_;
  const uint64_t wanted_;
  const Before before_;
  uint64_t total_ = 0;
  std::vector<Match> kept_;
  // No match that comes after it is wanted.
  std::optional<Match> last_;
};

// Gives each shader once, with its resolved row, under the first of its names that the filter
// takes.
template <typename Visit>
void ForEachShader(const ListFilter& filter, const ShaderTable& shaders, const Visit& visit) {
  for (const ShaderRow& row : shaders.rows()) {
    if (!filter.TakesTime(row.made_at)) continue;
    const std::span<const Label* const> names = shaders.NamesOf(row);
    const auto taken = std::ranges::find_if(
        names, [&](const Label* label) { return filter.Takes(*label, row.key, row.input); });
    const ShaderRow* const state = taken == names.end() ? nullptr : shaders.Resolve(row);
    if (state != nullptr && filter.Takes(row, *state)) visit(row, *state, *taken);
  }
}

uint64_t MicrosOf(const ShaderRow& row, const ShaderRow& state) {
  return uint64_t{row.micros} + (&state == &row ? 0 : state.micros);
}

void SearchRequests(const v1::ListRequest& request, const ListFilter& filter,
                    const ListIndex::Tables& tables, Ranking& ranking) {
  const bool by_cost = request.sort() == "cost";
  const bool by_size = request.sort() == "size";
  for (const auto& side : tables.requests.blocks()) {
    for (const RequestTable::Block& block : side) {
      for (uint64_t place = block.number * RequestTable::kMaxRowsOfABlock;
           const RequestTable::Row& row : block.rows) {
        Match match{row.time, place++, row.label};
        if (!filter.Takes(row) || !filter.Takes(*row.label, row.key, 0)) continue;
        if (filter.needs_entry() || by_cost || by_size) {
          const ShaderRow* const entry = tables.shaders.Find(row.key);
          const ShaderRow* const state =
              entry == nullptr ? nullptr : tables.shaders.Resolve(*entry);
          if (filter.needs_entry() && (state == nullptr || !filter.Takes(*entry, *state))) continue;
          if (by_cost || by_size)
            match.rank = state == nullptr ? 0
                         : by_cost        ? MicrosOf(*entry, *state)
                                          : entry->input_bytes;
        }
        ranking.Add(match);
      }
    }
  }
}

}  // namespace

Matches Search(const v1::ListRequest& request, const ListFilter& filter,
               const ListIndex::Tables& tables) {
  Ranking ranking(request);
  if (request.kind() == "requests") {
    SearchRequests(request, filter, tables, ranking);
  } else {
    const bool by_cost = request.sort() == "cost";
    const bool by_size = request.sort() == "size";
    ForEachShader(filter, tables.shaders,
                  [&](const ShaderRow& row, const ShaderRow& state, const Label* label) {
                    ranking.Add({by_cost   ? MicrosOf(row, state)
                                 : by_size ? row.input_bytes
                                           : row.made_at,
                                 row.key, label});
                  });
  }
  return std::move(ranking).Finish();
}

v1::StoredShaders CountShaders(const ListFilter& filter, const ShaderTable& shaders,
                               bool has_device) {
  // Both are by the position of the traits.
  std::vector<uint64_t> of_states(shaders.traits().size());
  std::vector<uint64_t> of_entries(shaders.traits().size());
  ForEachShader(filter, shaders, [&](const ShaderRow& row, const ShaderRow& state, const Label*) {
    ++of_states[state.traits];
    ++of_entries[row.traits];
  });
  v1::StoredShaders counts;
  std::map<std::string, uint64_t> obstacles;
  for (size_t i = 0; i < of_states.size(); ++i) {
    const ShaderTable::Traits& traits = shaders.traits()[i];
    if (of_entries[i] > 0)
      (*counts.mutable_compilers())[traits.compiler().empty() ? kNoProject : traits.compiler()] +=
          of_entries[i];
    if (of_states[i] == 0) continue;
    const StateNames state(traits, has_device);
    (*counts.mutable_verdicts())[state.verdict] += of_states[i];
    if (state.proof.empty()) continue;
    (*counts.mutable_proofs())[state.proof] += of_states[i];
    (*counts.mutable_smoke_tests())[state.smoke_test] += of_states[i];
    (*counts.mutable_side_by_side_runs())[state.side_by_side] += of_states[i];
    if (traits.is_faulty()) counts.set_faulty(counts.faulty() + of_states[i]);
    if (!traits.obstacle().empty()) obstacles[traits.obstacle()] += of_states[i];
  }
  std::vector<std::pair<std::string, uint64_t>> commonest(obstacles.begin(), obstacles.end());
  std::ranges::stable_sort(commonest, std::greater(), [](const auto& each) { return each.second; });
  commonest.resize(std::min(commonest.size(), kMaxObstaclesCounted));
  counts.mutable_obstacles()->insert(commonest.begin(), commonest.end());
  return counts;
}

}  // namespace shadercache
