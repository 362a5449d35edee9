// shadercache-front-end: glslang and vkd3d, in a process that can be lost. Workers start it.

#include <cstdlib>

#include <absl/strings/str_cat.h>

#include "base/channel.h"
#include "base/status_macros.h"
#include "compiler/d3d/vkd3d.h"
#include "compiler/source/glslang.h"
#include "proto/conversions.h"

namespace shadercache {
namespace {

using internal::FrontEndRequest;

// Raise one with any change of ours that can change an artifact or a refusal for its kind of input.
constexpr int kSourceRevision = 3;
constexpr int kContainerRevision = 3;

void Describe(const std::string& version, const std::string& more, v1::FrontEnd& front_end) {
  front_end.set_version(version);
  front_end.set_fingerprint(Digest::Of(version + "\n" + more).hex());
}

v1::FrontEnds Describe() {
  v1::FrontEnds both;
  both.set_no_dxil_reason(d3d::WhyNoDxil());
  Describe(source::GlslangVersion(), absl::StrCat(kSourceRevision), *both.mutable_glslang());
  Describe(d3d::Vkd3dVersion(),
           absl::StrCat(kContainerRevision, both.no_dxil_reason().empty() ? " dxil" : ""),
           *both.mutable_vkd3d());
  return both;
}

absl::StatusOr<internal::FrontEndOutput> Run(const FrontEndRequest& request) {
  ASSIGN_OR_RETURN(const Options options, FromProto(request.options()));
  if (request.call() == FrontEndRequest::COMPILE_SOURCE) {
    if (options.front_end.disassemble) return source::Disassemble(request.input());
    ASSIGN_OR_RETURN(const source::Bundle bundle, source::Decode(request.input()));
    return source::Compile(bundle, options);
  }
  ASSIGN_OR_RETURN(const d3d::Container container, d3d::Parse(request.input()));
  if (request.call() == FrontEndRequest::TRANSLATE)
    return d3d::Translate(container, options.front_end);
  internal::FrontEndOutput output;
  if (request.call() == FrontEndRequest::SCAN_RESOURCES) {
    ASSIGN_OR_RETURN(*output.mutable_d3d(), d3d::ScanResources(container));
  } else {
    ASSIGN_OR_RETURN(*output.mutable_d3d()->mutable_root_signature(),
                     d3d::ReadRootSignature(container));
  }
  return output;
}

internal::FrontEndResponse Answer(const FrontEndRequest& request) {
  internal::FrontEndResponse response;
  if (request.call() == FrontEndRequest::DESCRIBE) {
    *response.mutable_description() = Describe();
  } else if (absl::StatusOr<internal::FrontEndOutput> output = Run(request); output.ok()) {
    *response.mutable_output() = *std::move(output);
  } else {
    *response.mutable_error() = ToProto(output.status());
  }
  return response;
}

}  // namespace
}  // namespace shadercache

int main() {
  // vkd3d tells only its log of much that it leaves out, so the worker reads that.
  setenv("VKD3D_SHADER_DEBUG", "fixme", /*overwrite=*/1);
  // These would change what it makes, or have it write files.
  for (const char* name : {"VKD3D_SHADER_CONFIG", "VKD3D_SHADER_DUMP_PATH"}) unsetenv(name);

  using shadercache::Channel;
  Channel channel{shadercache::UniqueFd(Channel::kChildFd)};
  shadercache::internal::FrontEndRequest request;
  while (channel.Receive(request).ok() && channel.Send(shadercache::Answer(request)).ok()) {
  }
}
