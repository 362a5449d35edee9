#include "server/rpc/response_writer.h"

#include <google/protobuf/io/coded_stream.h>

#include "proto/conversions.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

using Coded = google::protobuf::io::CodedOutputStream;

static_assert(int{v1::LookupResponse::kResultsFieldNumber} ==
              int{v1::CompileResponse::kResultsFieldNumber});

// Below this, a copy costs less than a slice.
constexpr size_t kLeastShared = 8192;

void AppendVarint(std::string& out, uint32_t value) {
  uint8_t bytes[5];
  out.append(reinterpret_cast<const char*>(bytes),
             Coded::WriteVarint32ToArray(value, bytes) - bytes);
}

// Both take a field below 16, whose tag is one byte.
void AppendNumber(std::string& out, int field, uint32_t value) {
  out += static_cast<char>(field << 3);
  AppendVarint(out, value);
}

void AppendLength(std::string& out, int field, size_t length) {
  out += static_cast<char>(field << 3 | 2);
  AppendVarint(out, length);
}

// The fields of a Shader that differ from one request to the next.
std::string EncodeVarying(const Answer& answer, bool with_report) {
  const Decision& decision = answer.decision;
  std::string out;
  AppendNumber(out, v1::Shader::kVerdictFieldNumber, decision.verdict);
  if (decision.provisional) AppendNumber(out, v1::Shader::kProvisionalFieldNumber, 1);
  const auto append_text = [&](int field, const std::string& text) {
    AppendLength(out, field, text.size());
    out += text;
  };
  if (!decision.reason.empty()) append_text(v1::Shader::kReasonFieldNumber, decision.reason);
  if (with_report)
    append_text(v1::Shader::kReportFieldNumber, answer.entry->entry().report().SerializeAsString());
  return out;
}

template <typename Owner>
grpc::Slice SliceOf(const std::string& bytes, Owner* owner) {
  return {const_cast<char*>(bytes.data()), bytes.size(),
          [](void* kept) { delete static_cast<Owner*>(kept); }, owner};
}

}  // namespace

ResponseWriter::ResponseWriter(const v1::Batch& batch, uint64_t invalidation_head, uint64_t epoch)
    : batch_(batch) {
  v1::LookupResponse shared;
  shared.set_invalidation_head(invalidation_head);
  shared.set_epoch(epoch);
  shared.SerializeToString(&pending_);
}

bool ResponseWriter::Reserve(size_t bytes) {
  if (result_bytes_ > 0 && result_bytes_ + bytes > kMessageBudgetBytes) return false;
  result_bytes_ += bytes;
  AppendLength(pending_, v1::LookupResponse::kResultsFieldNumber, bytes);
  return true;
}

bool ResponseWriter::AddPlain(const v1::Result& result) {
  return Reserve(result.ByteSizeLong()) && result.AppendToString(&pending_);
}

bool ResponseWriter::AddMiss(uint32_t index, bool has_input) {
  v1::Result result;
  result.set_index(index);
  result.mutable_miss()->set_has_input(has_input);
  return AddPlain(result);
}

bool ResponseWriter::Add(uint32_t index, const Answer& answer) {
  if (!answer.error.ok()) {
    v1::Result result;
    result.set_index(index);
    *result.mutable_error() = ToProto(answer.error);
    return AddPlain(result);
  }
  const ReadyEntry::Parts& parts = answer.entry->parts(answer.decision.serves_reference);
  const std::string varying = EncodeVarying(answer, batch_.include_reports());
  const size_t shader_bytes = varying.size() + parts.shader.size() +
                              (batch_.omit_reflection() ? 0 : parts.reflection.size());
  std::string start;
  AppendNumber(start, v1::Result::kIndexFieldNumber, index);
  AppendNumber(start, v1::Result::kHitFieldNumber, answer.hit ? 1 : 0);
  AppendLength(start, v1::Result::kShaderFieldNumber, shader_bytes);
  if (!Reserve(start.size() + shader_bytes)) return false;
  pending_.append(start).append(varying);
  AppendShared(parts.shader, answer.entry);
  if (!batch_.omit_reflection()) AppendShared(parts.reflection, answer.entry);
  return true;
}

void ResponseWriter::AppendShared(const std::string& part, const CachedEntry& owner) {
  if (part.size() < kLeastShared) {
    pending_ += part;
    return;
  }
  slices_.emplace_back(pending_);
  pending_.clear();
  slices_.push_back(SliceOf(part, new CachedEntry(owner)));
}

grpc::ByteBuffer ResponseWriter::Finish() && {
  auto* const rest = new std::string(std::move(pending_));
  slices_.push_back(SliceOf(*rest, rest));
  return {slices_.data(), slices_.size()};
}

}  // namespace shadercache
