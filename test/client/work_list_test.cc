#include "client/cli/work_list.h"

#include "client/cli/files.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

class WorkListTest : public ::testing::Test {
 protected:
  WorkListTest() {
    for (const char* name :
         {"a/one.spv", "a/deep/TWO.SPV", "a/notes.txt", "a/._one.spv", "b/one.spv"})
      WriteFile(folder_ / name, "x");
    WriteFile(folder_ / "a/no extension", "\x03\x02\x23\x07");
  }

  std::vector<std::string> Outputs(std::vector<std::string> paths, const std::string& out = "out") {
    for (std::string& path : paths) path = folder_ / path;
    std::vector<std::string> outputs;
    for (const cli::FileTask& task : cli::ListWork(paths, folder_ / out).tasks) {
      outputs.push_back(task.output.lexically_relative(folder_.path()));
    }
    return outputs;
  }

  TempDir folder_;
};

TEST_F(WorkListTest, OneFileGoesToAFileUnlessAFolderIsMeant) {
  EXPECT_THAT(Outputs({"a/one.spv"}), ElementsAre("out"));
  EXPECT_THAT(Outputs({"a/one.spv"}, "out/"), ElementsAre("out/one.spv"));
  EXPECT_THAT(Outputs({"a/one.spv"}, "b"), ElementsAre("b/one.spv"));
}

TEST_F(WorkListTest, AFolderIsMirroredByItsShaders) {
  EXPECT_THAT(Outputs({"a/"}), ElementsAre("out/deep/TWO.SPV", "out/no extension", "out/one.spv"));
  EXPECT_EQ(cli::ListWork({folder_ / "a"}, folder_ / "out").ignored_files, 2);
}

TEST_F(WorkListTest, SeveralPathsNeverShareAnOutput) {
  EXPECT_THAT(Outputs({"a/deep", "b/one.spv", "b/./one.spv"}),
              ElementsAre("out/deep/TWO.SPV", "out/one.spv"));
  EXPECT_THAT(Outputs({"a/one.spv", "b/one.spv"}), ElementsAre("out/a/one.spv", "out/b/one.spv"));
}

TEST_F(WorkListTest, SourceWithAStageGainsSpvAndContainersKeepTheirNames) {
  for (const char* name : {"sky.FRAG", "sky.ps.hlsl", "noise.glsl", "Program.cs", "ui.cso"})
    WriteFile(folder_ / "c/" + name, "x");
  WriteFile(folder_ / "c/cull.glsl", "#pragma shader_stage(compute)");
  WriteFile(folder_ / "c/blob", "DXBC");
  EXPECT_THAT(Outputs({"c"}), ElementsAre("out/blob", "out/cull.glsl.spv", "out/sky.FRAG.spv",
                                          "out/sky.ps.hlsl.spv", "out/ui.cso"));
  EXPECT_EQ(cli::ListWork({folder_ / "c"}, "out", {}, true).tasks.back().output, "out/ui.cso.spv");
}

TEST_F(WorkListTest, SpirvBesideItsSourceWinsUnlessItIsTheLastRunsOutput) {
  const std::string source = WriteFile(folder_ / "c/sky.frag", "x");
  const std::string module = WriteFile(folder_ / "c/sky.frag.spv", "x");
  const cli::WorkList apart = cli::ListWork({folder_ / "c"}, folder_ / "out");
  EXPECT_THAT(apart.tasks, ElementsAre(::testing::Field(&cli::FileTask::input, module)));
  EXPECT_THAT(apart.shadowed, ElementsAre(source));
  EXPECT_THAT(cli::ListWork({folder_ / "c"}, folder_ / "c").tasks,
              ElementsAre(::testing::Field(&cli::FileTask::input, source)));
  fs::last_write_time(source, fs::last_write_time(module) + std::chrono::seconds(1));
  EXPECT_THAT(cli::ListWork({folder_ / "c"}, folder_ / "out").tasks.at(0).problem,
              FailsWith(absl::StatusCode::kFailedPrecondition, "it is older than " + source));
}

TEST_F(WorkListTest, RootsNameEachResultFromTheNearest) {
  const auto list = [&](const std::vector<std::string>& roots) {
    return cli::ListWork({folder_ / "a/one.spv", folder_ / "b"}, "out", {}, false, roots).tasks;
  };
  const auto nested = list({folder_.path(), folder_ / "a"});
  EXPECT_EQ(nested[0].output, "out/one.spv");
  EXPECT_EQ(nested[1].output, "out/b/one.spv");
  EXPECT_THAT(list({folder_ / "b"})[1].problem,
              FailsWith(absl::StatusCode::kAlreadyExists, "the same output as"));
}

TEST_F(WorkListTest, NeitherItsOwnOutputNorALoopOfLinksIsInput) {
  fs::create_directory_symlink(folder_ / "a", folder_ / "a/back");
  EXPECT_THAT(Outputs({"a"}, "a/deep"), ElementsAre("a/deep/no extension", "a/deep/one.spv"));
}

TEST(WriteAtomicallyTest, ReplacesTheFileAndLeavesNothingElse) {
  const TempDir folder;
  fs::create_hard_link(WriteFile(folder / "in/out.spv", "old"), folder / "as a reader has it");
  ASSERT_THAT(cli::WriteAtomically(folder / "in/out.spv", "new"), IsOk());
  EXPECT_EQ(ReadFile(folder / "in/out.spv"), "new");
  EXPECT_EQ(ReadFile(folder / "as a reader has it"), "old");
  EXPECT_THAT(cli::WriteAtomically(folder / "in", "new"),
              FailsWith(absl::StatusCode::kUnavailable, "cannot write"));
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder.path()), {}), 3);
}

}  // namespace
}  // namespace shadercache::testing
