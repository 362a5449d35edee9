#include "server/lists/record_reader.h"

#include <map>

namespace shadercache {
namespace {

constexpr size_t kRecordsReadAhead = 65'536;

}  // namespace

const internal::RequestRecord* RecordReader::At(size_t position) {
  if (position >= end_) {
    end_ = std::min(position + kRecordsReadAhead, matches_.size());
    records_.clear();
    std::map<uint64_t, std::vector<uint64_t>> places_by_block;
    for (const Match& match : matches_.subspan(position, end_ - position))
      places_by_block[match.place / RequestTable::kMaxRowsOfABlock].push_back(match.place);
    for (const auto& [number, places] : places_by_block) {
      const internal::RequestBlock block = RequestTable::Read(store_, number);
      for (const uint64_t place : places) {
        if (const int index = static_cast<int>(place % RequestTable::kMaxRowsOfABlock);
            index < block.records_size())
          records_[place] = block.records(index);
      }
    }
  }
  const auto found = records_.find(matches_[position].place);
  return found == records_.end() ? nullptr : &found->second;
}

}  // namespace shadercache
