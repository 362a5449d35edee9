#include "compiler/d3d/wave_size.h"

#include <absl/strings/match.h>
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

absl::Status BlameWaveSize(const std::string& attribute, const absl::Status& failure) {
  // The tags of one size and of a range.
  if (!absl::StrContains(failure.message(), "properties tag 0xb ") &&
      !absl::StrContains(failure.message(), "properties tag 0x17 "))
    return failure;
  return absl::UnimplementedError(absl::StrCat(
      "the shader has ", attribute,
      ", of shader model 6.6, which this vkd3d lacks. Compile it without that attribute or with "
      "dxc -spirv, and require the subgroup size in the pipeline; or build a later vkd3d with "
      "VKD3D_SOURCE=TREE deploy/build_vkd3d.sh .tools/vkd3d, and restart the daemon"));
}

}  // namespace shadercache::d3d
