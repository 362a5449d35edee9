#include "compiler/d3d/wave_size.h"

#include "compiler/d3d/bytes.h"
#include "test/support/checks.h"

namespace shadercache::testing {
namespace {

std::string WaveSizeFor(uint32_t least, uint32_t most) {
  const std::string part =
      d3d::WordBytes(24) + std::string(16, '\1') + d3d::WordBytes(least) + d3d::WordBytes(most);
  return d3d::WaveSizeOf({.parts = {{"PSV0", part}}});
}

TEST(WaveSizeTest, IsReadFromThePipelineValidationPart) {
  EXPECT_EQ(WaveSizeFor(32, 32), "[WaveSize(32)]");
  EXPECT_EQ(WaveSizeFor(16, 64), "[WaveSize(16, 64)]");
  EXPECT_EQ(WaveSizeFor(0, UINT32_MAX), "");
  EXPECT_EQ(d3d::WaveSizeOf({.parts = {{"PSV0", "short"}}}), "");
}

TEST(WaveSizeTest, IsBlamedOnlyForItsOwnTag) {
  const auto blame = [](const std::string& tag) {
    return d3d::BlameWaveSize("[WaveSize(32)]", absl::UnimplementedError("Shader properties tag " +
                                                                         tag + " is unhandled."));
  };
  EXPECT_THAT(std::string(blame("0xb").message()),
              ::testing::AllOf(HasSubstr("[WaveSize(32)]"), HasSubstr("VKD3D_SOURCE")));
  EXPECT_EQ(blame("0xc").message(), "Shader properties tag 0xc is unhandled.");
}

}  // namespace
}  // namespace shadercache::testing
