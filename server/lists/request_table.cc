#include "server/lists/request_table.h"

#include "base/status_macros.h"
#include "server/cache/entry_index.h"
#include "storage/compression.h"
#include "storage/sortable_hex.h"

namespace shadercache {
namespace {

constexpr char kBlockPrefix[] = "requests/";
constexpr std::array kDroppedRows = {"misses-dropped", "hits-dropped"};
constexpr size_t kBlocksPerRead = 64;
constexpr uint64_t kBlockOverhead = 128;
// Records that compress well still take memory.
constexpr uint64_t kLeastBytesOfARecord = 48;

uint64_t ShortKeyOf(const internal::RequestRecord& record) {
  return entry_index::TagOf(Digest::Trusted(record.key()));
}

internal::RequestBlock DecodeBlock(const std::string& stored) {
  internal::RequestBlock block;
  if (!block.ParseFromString(Decompress(stored).value_or("")) ||
      static_cast<size_t>(block.records_size()) > RequestTable::kMaxRowsOfABlock)
    block.Clear();
  return block;
}

void NoteServed(const Label& label, const internal::RequestRecord& record) {
  if (record.result() == internal::RequestRecord::RESULT_ERROR || label.name.empty() ||
      record.time() < label.last_time)
    return;
  label.last_key = ShortKeyOf(record);
  label.last_time = record.time();
}

}  // namespace

internal::RequestBlock RequestTable::Read(const Store& store, uint64_t number) {
  return DecodeBlock(store.view().ReadMetadata(kBlockPrefix + SortableHex(number)).value_or(""));
}

void RequestTable::Load(const std::atomic<bool>& interrupted) {
  for (size_t side = 0; side < kDroppedRows.size(); ++side)
    has_dropped_[side] = !store_.view().ReadMetadata(kDroppedRows[side]).value_or("").empty();
  for (std::string after; !interrupted;) {
    const Transaction::Metadata stored = store_.view()
                                             .ListMetadata(kBlockPrefix, after, kBlocksPerRead)
                                             .value_or(Transaction::Metadata());
    if (stored.empty()) return;
    for (const auto& [name, bytes] : stored) {
      after = name;
      const internal::RequestBlock block = DecodeBlock(bytes);
      for (const internal::RequestRecord& record : block.records())
        NoteServed(labels_.Intern(record.project(), record.name()), record);
      if (!block.records().empty()) Index(ParseHex(name), block, bytes.size());
      if (block.records().empty())
        store_
            .Change([&](Transaction& transaction) {
              return transaction.SetMetadata(kBlockPrefix + after, "");
            })
            .IgnoreError();
    }
  }
}

void RequestTable::Index(uint64_t number, const internal::RequestBlock& block,
                         size_t stored_bytes) {
  const bool has_hits = block.records(0).result() == internal::RequestRecord::RESULT_HIT;
  Block& indexed = blocks_[has_hits ? 1 : 0].emplace_back(
      Block{number,
            kBlockOverhead + std::max(stored_bytes, block.records_size() * kLeastBytesOfARecord)});
  bytes_[has_hits ? 1 : 0] += indexed.bytes;
  next_number_ = number + 1;
  indexed.rows.reserve(block.records_size());
  for (const internal::RequestRecord& record : block.records()) {
    const Label& label = labels_.Intern(record.project(), record.name());
    indexed.rows.push_back({ShortKeyOf(record), &label, static_cast<uint32_t>(record.time()),
                            static_cast<uint32_t>(record.job()),
                            static_cast<uint8_t>(record.result()),
                            static_cast<uint8_t>(record.miss().cause()), record.is_farm()});
  }
}

void RequestTable::Append(std::vector<internal::RequestRecord> records) {
  // A small store's history still has several blocks, so that dropping one leaves the rest.
  const size_t most_rows =
      std::clamp<size_t>(max_bytes_ / (32 * kLeastBytesOfARecord), 1, kMaxRowsOfABlock);
  std::array<internal::RequestBlock, 2> filling;
  for (internal::RequestRecord& record : records) {
    const Label& label = labels_.Intern(record.project(), record.name());
    if (record.result() == internal::RequestRecord::RESULT_MISS)
      record.set_previous(label.last_key);
    NoteServed(label, record);
    internal::RequestBlock& block =
        filling[record.result() == internal::RequestRecord::RESULT_HIT ? 1 : 0];
    *block.add_records() = std::move(record);
    if (static_cast<size_t>(block.records_size()) == most_rows) Write(std::exchange(block, {}));
  }
  for (const internal::RequestBlock& block : filling) Write(block);
}

void RequestTable::Write(const internal::RequestBlock& block) {
  if (block.records().empty()) return;
  const std::string bytes = Compress(block.SerializeAsString());
  if (store_
          .Change([&](Transaction& transaction) {
            return transaction.SetMetadata(kBlockPrefix + SortableHex(next_number_), bytes);
          })
          .ok())
    Index(next_number_, block, bytes.size());
  Trim();
}

void RequestTable::Trim() {
  while (bytes_[0] + bytes_[1] > max_bytes_) {
    const size_t side = bytes_[1] > max_bytes_ / 2 ? 1 : 0;
    const auto drop = [&](Transaction& transaction) -> absl::Status {
      if (!has_dropped_[side]) RETURN_IF_ERROR(transaction.SetMetadata(kDroppedRows[side], "yes"));
      return transaction.SetMetadata(kBlockPrefix + SortableHex(blocks_[side].front().number), "");
    };
    if (!store_.Change(drop).ok()) return;
    has_dropped_[side] = true;
    bytes_[side] -= blocks_[side].front().bytes;
    blocks_[side].pop_front();
  }
}

uint64_t RequestTable::StartOf(bool hits) const {
  const size_t side = hits ? 1 : 0;
  if (!has_dropped_[side]) return 0;
  return blocks_[side].empty() ? UnixSeconds() : blocks_[side].front().rows.front().time;
}

}  // namespace shadercache
