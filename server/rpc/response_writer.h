#pragma once

#include <vector>

#include <grpcpp/support/byte_buffer.h>

#include "server/cache/answer.h"

namespace shadercache {

/// Encodes a LookupResponse or a CompileResponse, whose fields are the same, from the parts that
/// entries hold ready. Each part is copied once, which costs less than sending it as a slice.
class ResponseWriter {
 public:
  /// `batch` must outlive it.
  ResponseWriter(const v1::Batch& batch, uint64_t invalidation_head, uint64_t epoch,
                 bool may_have_device);

  /// Each returns false, and adds nothing, if the message is full. The first result always fits.
  bool Add(uint32_t index, const Answer& answer);
  bool AddMiss(uint32_t index, bool has_input, bool may_be_shared);

  grpc::ByteBuffer Finish() const;

 private:
  // An entry's parts, and where among the framing they go.
  struct Insert {
    size_t at;
    CachedEntry entry;
    std::string_view shader;
    std::string_view reflection;
  };

  bool AddPlain(const v1::Result& result);
  bool Reserve(size_t bytes);

  const v1::Batch& batch_;
  const v1::SmokeTest awaited_smoke_test_;
  size_t result_bytes_ = 0;
  // All that is no part of an entry.
  std::string framing_;
  std::vector<Insert> inserts_;
  size_t insert_bytes_ = 0;
  // Kept for their room.
  std::string start_;
  std::string varying_;
};

}  // namespace shadercache
