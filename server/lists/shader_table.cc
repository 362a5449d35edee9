#include "server/lists/shader_table.h"

#include <algorithm>

namespace shadercache {

void ShaderTable::Put(uint64_t key, uint64_t input, const Label* label,
                      const internal::EntrySummary& summary) {
  const auto [traits, has_new_traits] =
      positions_of_traits_.try_emplace(summary.traits().SerializeAsString(), traits_.size());
  if (has_new_traits) traits_.push_back(summary.traits());
  const auto narrow = [](uint64_t number) {
    return static_cast<uint32_t>(std::min<uint64_t>(number, UINT32_MAX));
  };
  const auto [position, is_new] = positions_.try_emplace(key, rows_.size());
  if (is_new) rows_.emplace_back();
  rows_[position->second] = {key,
                             input,
                             summary.target(),
                             label,
                             narrow(summary.made_at()),
                             narrow(summary.micros()),
                             narrow(summary.input_bytes()),
                             traits->second,
                             several_names_.contains(key) ? 1U : 0U};
}

void ShaderTable::Erase(uint64_t key) {
  SetNames(key, {});
  const auto gone = positions_.extract(key);
  if (!gone) return;
  rows_[gone.mapped()] = rows_.back();
  rows_.pop_back();
  if (gone.mapped() < rows_.size()) positions_[rows_[gone.mapped()].key] = gone.mapped();
}

void ShaderTable::SetNames(uint64_t key, Labels labels) {
  if (const auto earlier = several_names_.extract(key)) count_of_names_ -= earlier.mapped().size();
  const auto position = positions_.find(key);
  if (position == positions_.end()) return;
  rows_[position->second].has_several_names = labels.empty() ? 0 : 1;
  count_of_names_ += labels.size();
  if (!labels.empty()) several_names_[key] = std::move(labels);
}

}  // namespace shadercache
