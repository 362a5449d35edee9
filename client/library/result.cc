#include "client/library/result.h"

#include <algorithm>
#include <cstring>

#include "client/net/grpc_channel.h"
#include "proto/json.h"

namespace shadercache::library {
namespace {

constexpr std::array kTexts = {&shc_result::message,     &shc_result::culprit,
                               &shc_result::warnings,    &shc_result::reflection_json,
                               &shc_result::report_json, &shc_result::smoke_test_reason};

// A value in the local cache is this header, the code, and the zero-terminated texts.
struct ValueHeader {
  uint32_t verdict;
  uint32_t stand_in;
  uint32_t flags;
  uint32_t blocks;
  uint32_t blocks_covered;
  uint32_t code_bytes;
  uint8_t proof;
  uint8_t smoke_test;
  uint16_t side_by_side;
  // Offsets from the start of the value. An empty text has 0, so that a hit need not read it.
  std::array<uint32_t, kTexts.size()> text_offsets;
};

// Owns the texts that the C API needs in another form than `v1::Shader` has them.
struct Rendered {
  explicit Rendered(std::shared_ptr<const v1::Shader> arrived) : shader(std::move(arrived)) {
    for (std::string warning : shader->warnings()) {
      std::ranges::replace(warning, '\n', ' ');
      warnings += warning + '\n';
    }
    if (shader->has_reflection()) reflection = ToJson(shader->reflection()).dump();
    if (shader->has_report()) report = ToJson(shader->report()).dump();
  }

  std::shared_ptr<const v1::Shader> shader;
  std::string warnings;
  std::string reflection;
  std::string report;
};

}  // namespace

Result::Result(shc_status status, const char* constant_message)
    : shc_result{.struct_size = sizeof(shc_result),
                 .status = status,
                 .message = constant_message,
                 .culprit = "",
                 .warnings = "",
                 .reflection_json = "",
                 .report_json = "",
                 .smoke_test_reason = ""} {}

Result Result::OfFailure(const absl::Status& failure) {
  auto message = std::make_shared<const std::string>(failure.message());
  Result result(StatusOf(failure), message->c_str());
  if (IsUnreachable(failure)) result.flags = kResultUnreachable;
  result.owner = std::move(message);
  return result;
}

Result Result::OfBytes(std::string bytes, shc_origin origin) {
  auto kept = std::make_shared<const std::string>(std::move(bytes));
  Result result;
  result.data = kept->data();
  result.size = kept->size();
  result.origin = origin;
  result.owner = std::move(kept);
  return result;
}

Result Result::OfShader(std::shared_ptr<const v1::Shader> shader, shc_origin origin) {
  const v1::Shader& kept = *shader;
  Result result(SHC_OK, kept.reason().c_str());
  result.stand_in = kept.input_can_stand_in() ? SHC_STAND_IN_YES : SHC_STAND_IN_NO;
  result.data = kept.artifact().data().data();
  result.size = kept.artifact().data().size();
  result.origin = origin;
  result.verdict = static_cast<shc_verdict>(kept.verdict());
  result.flags = (kept.provisional() ? SHC_RESULT_PROVISIONAL : 0) |
                 (kept.legalized() ? SHC_RESULT_LEGALIZED : 0) |
                 (kept.unchanged() ? SHC_RESULT_UNCHANGED : 0);
  result.blocks = kept.blocks();
  result.blocks_covered = kept.blocks_covered();
  result.key = ToC(Digest::Trusted(kept.key()));
  result.culprit = kept.culprit().c_str();
  const v1::Evidence& evidence = kept.evidence();
  result.proof = static_cast<shc_proof>(evidence.proof());
  result.smoke_test = static_cast<shc_smoke_test>(evidence.smoke_test());
  result.side_by_side = static_cast<shc_side_by_side>(evidence.side_by_side());
  result.smoke_test_reason = evidence.smoke_test_reason().c_str();
  if (kept.warnings().empty() && !kept.has_reflection() && !kept.has_report()) {
    result.owner = std::move(shader);
    return result;
  }
  auto rendered = std::make_shared<const Rendered>(std::move(shader));
  result.warnings = rendered->warnings.c_str();
  result.reflection_json = rendered->reflection.c_str();
  result.report_json = rendered->report.c_str();
  result.owner = std::move(rendered);
  return result;
}

std::string Result::Encode() const {
  ValueHeader header{verdict,
                     stand_in,
                     static_cast<uint32_t>(flags),
                     blocks,
                     blocks_covered,
                     static_cast<uint32_t>(size),
                     static_cast<uint8_t>(proof),
                     static_cast<uint8_t>(smoke_test),
                     static_cast<uint16_t>(side_by_side)};
  std::string value(sizeof(header), '\0');
  value.append(static_cast<const char*>(data), size);
  for (size_t i = 0; i < kTexts.size(); ++i) {
    const std::string_view text = this->*kTexts[i];
    if (text.empty()) continue;
    header.text_offsets[i] = value.size();
    value.append(text) += '\0';
  }
  std::memcpy(value.data(), &header, sizeof(header));
  return value;
}

std::string_view Result::CodeIn(std::string_view value) {
  if (value.size() < sizeof(ValueHeader)) return {};
  return value.substr(sizeof(ValueHeader),
                      reinterpret_cast<const ValueHeader*>(value.data())->code_bytes);
}

bool Result::Decode(local::Cache::Hit hit) {
  const std::string_view value = hit.value;
  if (value.size() < sizeof(ValueHeader)) return false;
  const auto& header = *reinterpret_cast<const ValueHeader*>(value.data());
  if (header.code_bytes > value.size() - sizeof(ValueHeader)) return false;
  for (size_t i = 0; i < kTexts.size(); ++i) {
    const uint32_t offset = header.text_offsets[i];
    if (offset != 0 && offset < value.size() && value.back() == '\0')
      this->*kTexts[i] = &value[offset];
  }
  stand_in = static_cast<shc_stand_in>(header.stand_in);
  data = &header + 1;
  size = header.code_bytes;
  origin = SHC_ORIGIN_LOCAL_CACHE;
  verdict = static_cast<shc_verdict>(header.verdict);
  flags = header.flags;
  blocks = header.blocks;
  blocks_covered = header.blocks_covered;
  proof = static_cast<shc_proof>(header.proof);
  smoke_test = static_cast<shc_smoke_test>(header.smoke_test);
  side_by_side = static_cast<shc_side_by_side>(header.side_by_side);
  key = ToC(hit.names->daemon_key);
  owner = std::move(hit.owner);
  return true;
}

shc_status StatusOf(const absl::Status& status) {
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return SHC_OK;
    case absl::StatusCode::kNotFound:
      return SHC_NOT_FOUND;
    case absl::StatusCode::kDeadlineExceeded:
      return SHC_TIMEOUT;
    case absl::StatusCode::kUnavailable:
      return SHC_UNAVAILABLE;
    case absl::StatusCode::kInvalidArgument:
      return SHC_REFUSED;
    case absl::StatusCode::kUnimplemented:
    case absl::StatusCode::kFailedPrecondition:
      return SHC_UNSUPPORTED;
    case absl::StatusCode::kDataLoss:
      return SHC_DAMAGED;
    case absl::StatusCode::kCancelled:
      return SHC_CANCELLED;
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return SHC_DENIED;
    default:
      return SHC_FAILED;
  }
}

}  // namespace shadercache::library
