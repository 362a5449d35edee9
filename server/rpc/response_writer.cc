#include "server/rpc/response_writer.h"

#include <google/protobuf/io/coded_stream.h>

#include "proto/conversions.h"
#include "proto/size_limits.h"

namespace shadercache {
namespace {

using Coded = google::protobuf::io::CodedOutputStream;

static_assert(int{v1::LookupResponse::kResultsFieldNumber} ==
              int{v1::CompileResponse::kResultsFieldNumber});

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
void AppendVarying(std::string& out, const Answer& answer, bool with_report) {
  const Selection& selection = answer.selection;
  out += answer.found.named().own_fields();
  AppendNumber(out, v1::Shader::kVerdictFieldNumber, selection.verdict);
  if (selection.is_provisional) AppendNumber(out, v1::Shader::kProvisionalFieldNumber, 1);
  const auto append_text = [&](int field, std::string_view text) {
    AppendLength(out, field, text.size());
    out += text;
  };
  if (!selection.reason.empty()) append_text(v1::Shader::kReasonFieldNumber, selection.reason);
  if (with_report)
    append_text(v1::Shader::kReportFieldNumber, answer.found.Merged().report().SerializeAsString());
}

}  // namespace

ResponseWriter::ResponseWriter(const v1::Batch& batch, uint64_t invalidation_head, uint64_t epoch,
                               bool may_have_device)
    : batch_(batch),
      awaited_smoke_test_(may_have_device ? v1::SMOKE_TEST_PENDING : v1::SMOKE_TEST_NO_DEVICE) {
  v1::LookupResponse shared;
  shared.set_invalidation_head(invalidation_head);
  shared.set_epoch(epoch);
  shared.SerializeToString(&framing_);
}

bool ResponseWriter::Reserve(size_t bytes) {
  if (result_bytes_ > 0 && result_bytes_ + bytes > kMessageBudgetBytes) return false;
  result_bytes_ += bytes;
  AppendLength(framing_, v1::LookupResponse::kResultsFieldNumber, bytes);
  return true;
}

bool ResponseWriter::AddPlain(const v1::Result& result) {
  return Reserve(result.ByteSizeLong()) && result.AppendToString(&framing_);
}

bool ResponseWriter::AddMiss(uint32_t index, bool has_input, bool may_be_shared) {
  v1::Result result;
  result.set_index(index);
  result.mutable_miss()->set_has_input(has_input);
  result.mutable_miss()->set_may_be_shared(may_be_shared);
  return AddPlain(result);
}

bool ResponseWriter::Add(uint32_t index, const Answer& answer) {
  if (!answer.error.ok()) {
    v1::Result result;
    result.set_index(index);
    *result.mutable_error() = ToProto(answer.error);
    return AddPlain(result);
  }
  const ReadyEntry::ModuleParts& parts = answer.found.target->parts(answer.selection.is_reference);
  const std::string_view shader =
      batch_.accept_compressed()
          ? answer.found.target->CompressedShader(answer.selection.is_reference)
          : parts.shader;
  const std::string_view reflection =
      batch_.omit_reflection() ? std::string_view() : parts.reflection;
  const size_t ready_bytes = shader.size() + reflection.size();
  varying_.clear();
  AppendVarying(varying_, answer, batch_.include_reports());
  if (parts.awaits_smoke_test) {
    AppendLength(varying_, v1::Shader::kEvidenceFieldNumber, 2);
    AppendNumber(varying_, v1::Evidence::kSmokeTestFieldNumber, awaited_smoke_test_);
  }
  start_.clear();
  AppendNumber(start_, v1::Result::kIndexFieldNumber, index);
  AppendNumber(start_, v1::Result::kHitFieldNumber, answer.hit_in ? 1 : 0);
  AppendLength(start_, v1::Result::kShaderFieldNumber, varying_.size() + ready_bytes);
  if (!Reserve(start_.size() + varying_.size() + ready_bytes)) return false;
  framing_.append(start_).append(varying_);
  inserts_.push_back({framing_.size(), answer.found.target, shader, reflection});
  insert_bytes_ += ready_bytes;
  return true;
}

grpc::ByteBuffer ResponseWriter::Finish() const {
  grpc::Slice whole(framing_.size() + insert_bytes_);
  char* out = reinterpret_cast<char*>(const_cast<uint8_t*>(whole.begin()));
  size_t framed = 0;
  for (const auto& [at, entry, shader, reflection] : inserts_) {
    out += framing_.copy(out, at - framed, framed);
    framed = at;
    out += shader.copy(out, std::string::npos);
    out += reflection.copy(out, std::string::npos);
  }
  framing_.copy(out, std::string::npos, framed);
  return {&whole, 1};
}

}  // namespace shadercache
