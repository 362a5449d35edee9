#pragma once

#include <vector>

#include <grpcpp/support/byte_buffer.h>

#include "server/cache/shader_request.h"

namespace shadercache {

/// Encodes a LookupResponse or a CompileResponse, whose fields are the same, from the parts that
/// entries hold ready.
class ResponseWriter {
 public:
  /// `batch` must outlive it.
  ResponseWriter(const v1::Batch& batch, uint64_t invalidation_head, uint64_t epoch);

  /// Each returns false, and adds nothing, if the message is full. The first result always fits.
  bool Add(uint32_t index, const Answer& answer);
  bool AddMiss(uint32_t index, bool has_input);

  grpc::ByteBuffer Finish() &&;

 private:
  bool AddPlain(const v1::Result& result);
  bool Reserve(size_t bytes);
  void AppendShared(const std::string& part, const CachedEntry& owner);

  const v1::Batch& batch_;
  size_t result_bytes_ = 0;
  std::vector<grpc::Slice> slices_;
  // What follows the slices, and is too small for one of its own.
  std::string pending_;
};

}  // namespace shadercache
