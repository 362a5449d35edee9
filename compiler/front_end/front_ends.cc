#include "compiler/front_end/front_ends.h"

#include <sys/mman.h>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "base/sibling_program.h"
#include "base/status_macros.h"
#include "compiler/front_end/vkd3d_log.h"
#include "compiler/source/refusal.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

using internal::FrontEndOutput;
using internal::FrontEndRequest;

constexpr size_t kMaxPrintedBytes = 16 << 20;

std::string TakeContents(const UniqueFd& file) {
  std::string text(std::min<size_t>(lseek(file.get(), 0, SEEK_CUR), kMaxPrintedBytes), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  if (ftruncate(file.get(), 0) == 0) lseek(file.get(), 0, SEEK_SET);
  return text;
}

// A failed assertion, or the loader's complaint, is the last that a process prints.
std::string LastWords(const std::string& printed) {
  const absl::string_view text = absl::StripAsciiWhitespace(printed);
  return text.empty() ? "" : absl::StrCat(": ", text.substr(text.rfind('\n') + 1, 300));
}

}  // namespace

absl::Status FrontEnds::Start() {
  if (child_ != nullptr && child_->alive()) return absl::OkStatus();
  output_ = UniqueFd(memfd_create("front end", MFD_CLOEXEC));
  ASSIGN_OR_RETURN(child_,
                   ChildProcess::Start({SiblingProgram("shadercache-front-end")}, output_.get()));
  const absl::StatusOr<internal::FrontEndResponse> response = Exchange({});
  if (!response.ok()) {
    return absl::UnavailableError(
        absl::StrCat("the front ends' process ", response.status().message(), LastWords(printed_)));
  }
  description_ = response->description();
  // A library that was replaced under the daemon must not fill the old fingerprint's keys.
  if (expected_ && expected_->SerializeAsString() != description_.SerializeAsString()) {
    child_ = nullptr;
    return absl::UnavailableError(
        "glslang or vkd3d has changed since the daemon started; restart the daemon");
  }
  return absl::OkStatus();
}

absl::StatusOr<internal::FrontEndResponse> FrontEnds::Exchange(const FrontEndRequest& request) {
  internal::FrontEndResponse response;
  absl::Status status = child_->Send(request, limits_);
  if (status.ok()) status = child_->Receive(response, limits_);
  printed_ = TakeContents(output_);
  if (!status.ok()) return status;
  return response;
}

absl::StatusOr<FrontEndOutput> FrontEnds::Call(FrontEndRequest::Call call, const std::string& input,
                                               const Options& options) {
  RETURN_IF_ERROR(Start());
  FrontEndRequest request;
  request.set_call(call);
  request.set_input(input);
  *request.mutable_options() = ToProto(options);
  absl::StatusOr<internal::FrontEndResponse> response = Exchange(request);
  if (response.ok()) {
    RETURN_IF_ERROR(FromProto(response->error()));
    return std::move(*response->mutable_output());
  }
  const absl::Status& loss = response.status();
  const std::string what =
      absl::StrCat(call == FrontEndRequest::COMPILE_SOURCE ? "glslang " : "vkd3d ", loss.message());
  // It would crash again, so this may be cached.
  return absl::IsAborted(loss) ? absl::UnimplementedError(what + LastWords(printed_))
                               : absl::Status(loss.code(), what);
}

absl::StatusOr<v1::FrontEnds> FrontEnds::Describe() {
  RETURN_IF_ERROR(Start());
  return description_;
}

absl::StatusOr<FrontEndOutput> FrontEnds::CompileSource(const std::string& bundle,
                                                        const Options& options) {
  absl::StatusOr<FrontEndOutput> output = Call(FrontEndRequest::COMPILE_SOURCE, bundle, options);
  if (!absl::IsUnimplemented(output.status())) return output;
  const absl::StatusOr<source::Bundle> decoded = source::Decode(bundle);
  if (!decoded.ok() || decoded->language != source::Language::kHlsl) return output;
  return absl::UnimplementedError(absl::StrCat(output.status().message(), "; ", source::kUseDxc));
}

absl::StatusOr<FrontEndOutput> FrontEnds::Translate(const std::string& container,
                                                    const Options& options) {
  absl::StatusOr<FrontEndOutput> output = Call(FrontEndRequest::TRANSLATE, container, options);
  if (const std::optional<std::string> omission = FindOmission(printed_); omission && output.ok())
    output = absl::UnimplementedError("it would leave something out: " + *omission);
  if (!absl::IsUnimplemented(output.status())) return output;
  return absl::UnimplementedError(absl::StrCat(
      description_.vkd3d().version(), " cannot translate it: ", output.status().message()));
}

absl::StatusOr<v1::D3dShader> FrontEnds::ScanResources(const std::string& container) {
  ASSIGN_OR_RETURN(const auto output, Call(FrontEndRequest::SCAN_RESOURCES, container, {}));
  return output.d3d();
}

absl::StatusOr<v1::D3dRootSignature> FrontEnds::ReadRootSignature(const std::string& container) {
  ASSIGN_OR_RETURN(const auto output, Call(FrontEndRequest::READ_ROOT_SIGNATURE, container, {}));
  return output.d3d().root_signature();
}

}  // namespace shadercache
