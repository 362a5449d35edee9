#include "compiler/d3d/wave_size.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "compiler/d3d/bytes.h"

namespace shadercache::d3d {

std::string WaveSizeOf(const Container& container) {
  // After the size of the facts, and those that depend on the stage.
  constexpr uint32_t kLanesAt = 20;
  const Part* part = container.Find({"PSV0"});
  if (part == nullptr) return "";
  Reader reader(part->data);
  const uint32_t least = reader.Word(kLanesAt);
  const uint32_t most = reader.Word(kLanesAt, 1);
  if (!reader.ok() || least == 0) return "";
  return absl::StrCat("[WaveSize(", least, most > least ? absl::StrCat(", ", most) : "", ")]");
}

absl::Status BlameModel(const v1::D3dShader& shader, const std::string& wave_size,
                        const absl::Status& failure) {
  if (!absl::IsUnimplemented(failure) ||
      std::pair(shader.model_major(), shader.model_minor()) < std::pair(6U, 6U))
    return failure;
  return absl::UnimplementedError(absl::StrCat(
      "it is for shader model ", shader.model_major(), ".", shader.model_minor(),
      wave_size.empty() ? "" : " with ", wave_size, ", which needs a vkd3d later than 1.14 (",
      failure.message(), "). Compile it for shader model 6.5",
      wave_size.empty() ? "" : " without that attribute",
      ", or with dxc -spirv; or build a current vkd3d with "
      "VKD3D_SOURCE=TREE deploy/build_vkd3d.sh .tools/vkd3d, and restart the daemon"));
}

}  // namespace shadercache::d3d
