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

TEST(WaveSizeTest, AFailureFromModelSixSixOnGetsItsCauseAndRemedy) {
  const auto blame = [](uint32_t minor, const std::string& wave_size) {
    v1::D3dShader shader;
    shader.set_model_major(6);
    shader.set_model_minor(minor);
    return std::string(
        d3d::BlameModel(shader, wave_size, absl::UnimplementedError("E8012")).message());
  };
  EXPECT_THAT(blame(6, "[WaveSize(32)]"),
              ::testing::AllOf(HasSubstr("shader model 6.6 with [WaveSize(32)]"),
                               HasSubstr("E8012"), HasSubstr("VKD3D_SOURCE")));
  EXPECT_THAT(blame(7, ""),
              ::testing::AllOf(HasSubstr("shader model 6.7,"), Not(HasSubstr("attribute"))));
  EXPECT_EQ(blame(5, ""), "E8012");
}

}  // namespace
}  // namespace shadercache::testing
