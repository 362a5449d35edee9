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
                             traits->second};
}

void ShaderTable::Erase(uint64_t key) {
  const auto gone = positions_.extract(key);
  if (!gone) return;
  rows_[gone.mapped()] = rows_.back();
  rows_.pop_back();
  if (gone.mapped() < rows_.size()) positions_[rows_[gone.mapped()].key] = gone.mapped();
}

void ShaderTable::AddName(uint64_t key, const Label& label) {
  if (const Row* const row = Find(key); row != nullptr && row->label != &label)
    other_names_.emplace(key, &label);
}

void ShaderTable::PruneNames() {
  absl::erase_if(other_names_,
                 [this](const OtherName& name) { return !positions_.contains(name.first); });
}

}  // namespace shadercache
