#pragma once

#include <array>
#include <deque>

#include "server/lists/label_table.h"
#include "shadercache/internal/lists.pb.h"
#include "storage/store.h"

namespace shadercache {

/// The history of requests: blocks of records in the store, and a small row for each record in
/// memory. Hits may take half of its cap at the cost of misses and errors, and no more.
class RequestTable {
 public:
  struct Row {
    /// A short key, or 0.
    uint64_t key;
    const Label* label;
    uint32_t time;
    uint32_t job;
    uint8_t result;
    uint8_t cause;
    bool is_farm;
  };
  struct Block {
    /// Blocks are numbered in the order of their writing.
    uint64_t number;
    /// What it counts against the cap.
    uint64_t bytes;
    std::vector<Row> rows;
  };
  static constexpr size_t kMaxRowsOfABlock = 1024;

  /// The arguments must outlive it.
  RequestTable(Store& store, LabelTable& labels, uint64_t max_bytes)
      : store_(store), labels_(labels), max_bytes_(max_bytes) {}

  /// Reads the store's blocks, and deletes those that are damaged.
  void Load(const std::atomic<bool>& interrupted);
  /// Drops the oldest blocks to make room. What the store does not take is lost.
  void Append(std::vector<internal::RequestRecord> records);
  /// Empty if it has gone.
  static internal::RequestBlock Read(const Store& store, uint64_t number);

  /// Those of misses and errors, and those of hits. Each has the oldest first.
  const std::array<std::deque<Block>, 2>& blocks() const { return blocks_; }
  /// The time from which it has all hits, or all misses and errors. 0 if it has dropped none.
  uint64_t StartOf(bool hits) const;

 private:
  void Write(const internal::RequestBlock& block);
  void Index(uint64_t number, const internal::RequestBlock& block, size_t stored_bytes);
  void Trim();

  Store& store_;
  LabelTable& labels_;
  const uint64_t max_bytes_;
  std::array<std::deque<Block>, 2> blocks_;
  std::array<uint64_t, 2> bytes_{};
  uint64_t next_number_ = 1;
  std::array<bool, 2> has_dropped_{};
};

}  // namespace shadercache
