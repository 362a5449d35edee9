#include "server/workers/probe.h"

#include "proto/conversions.h"
#include "test/support/checks.h"
#include "test/support/files.h"
#include "test/support/function_worker.h"
#include "test/support/scoped_variable.h"

namespace shadercache::testing {
namespace {

TEST(ReleaseOfTest, ReadsEachWayOfPrintingAVersion) {
  EXPECT_EQ(ReleaseOf("SPIRV-Tools v2023.1"), std::pair(2023, 1));
  EXPECT_EQ(ReleaseOf("SPIRV-Tools 2026.4 2026.4, 0"), std::pair(2026, 4));
  EXPECT_EQ(ReleaseOf("SPIRV-Tools v2025.10-dev v2025.9-12-gabcdef"), std::pair(2025, 10));
  EXPECT_EQ(ReleaseOf("SPIRV-Tools unknown hash"), std::nullopt);
}

class FindToolchainsTest : public ::testing::Test {
 protected:
  std::string Install(const std::string& name) {
    return fs::path(WriteFile(root_ / name / "spirv-opt", "")).parent_path();
  }

  // Leaves out the toolchain that set-up may have put beside the build.
  std::vector<std::string> Find(const std::string& sdk, const std::string& path) {
    const ScopedVariable sdk_variable("VULKAN_SDK", sdk);
    const ScopedVariable path_variable("PATH", path);
    std::vector<std::string> found = FindToolchainFolders();
    std::erase_if(found, [&](const std::string& each) { return !each.starts_with(root_.c_str()); });
    return found;
  }

  TempDir folder_;
  const fs::path root_ = fs::canonical(folder_.path());
};

TEST_F(FindToolchainsTest, TheSdkComesFirstAndThenThePathInOrder) {
  const std::string sdk = Install("sdk/bin");
  const std::string first = Install("b");
  const std::string second = Install("a");
  EXPECT_THAT(Find(root_ / "sdk", first + ":" + root_.string() + ":" + second),
              ElementsAre(sdk, first, second));
}

TEST_F(FindToolchainsTest, AFolderCountsOnceUnderAllItsNames) {
  const std::string tools = Install("tools");
  fs::create_directory_symlink(tools, root_ / "link");
  EXPECT_THAT(Find(tools, tools + "/:" + (root_ / "link").string()), ElementsAre(tools));
}

TEST_F(FindToolchainsTest, RelativeFoldersAreIgnored) {
  EXPECT_THAT(Find("", "::" + fs::relative(Install("tools")).string()), ElementsAre());
}

// A toolchain's folder is named for its release. The linked one is 2023.1.
class ProbeToolchainsTest : public ::testing::Test {
 protected:
  using Folders = std::vector<std::string>;

  absl::StatusOr<Toolset> ProbeWith(const Folders& named, const Folders& found = {}) {
    internal::Job job;
    job.set_device("gpu");
    job.mutable_limits()->set_cpu_millis(10);
    return ProbeToolchains(worker_, job, named, found);
  }

  // The names in order, with a star on the one that takes modules too new for the first.
  Folders Chosen(const Folders& named, const Folders& found = {}) {
    const Toolset tools = ProbeWith(named, found).value();
    Folders names;
    for (const v1::Toolchain& each : tools.toolchains) names.push_back(each.name());
    names.at(tools.newest) += "*";
    return names;
  }

  Worker::Result Answer(const internal::Job& job) {
    internal::WorkerMessage answer;
    const std::string& name = job.toolchain();
    if (job.has_describe_front_ends()) {
      answer.mutable_front_ends()->mutable_vkd3d()->set_fingerprint(Digest::Of("ab").hex());
      answer.mutable_front_ends()->mutable_glslang()->set_fingerprint(Digest::Of("cd").hex());
      return {answer};
    }
    cpu_millis_[name] = job.limits().cpu_millis();
    if (name == "/crashes") return {absl::AbortedError("the worker crashed")};
    if (name == "/broken") {
      *answer.mutable_error() = ToProto(absl::FailedPreconditionError("it has no spirv-val"));
    } else {
      answer.mutable_toolchain()->set_name(name);
      answer.mutable_toolchain()->set_version(name == "linked" ? "v2023.1" : name.substr(1));
    }
    return {answer};
  }

  std::map<std::string, uint64_t> cpu_millis_;
  FunctionWorker worker_{std::bind_front(&ProbeToolchainsTest::Answer, this)};
};

TEST_F(ProbeToolchainsTest, TheFirstNamedIsTheDefaultAndTheLinkedOneIsAlwaysThere) {
  EXPECT_THAT(Chosen({}), ElementsAre("linked*"));
  EXPECT_THAT(Chosen({"/2025.1"}), ElementsAre("/2025.1*", "linked"));
  EXPECT_THAT(Chosen({"linked", "/2025.1"}), ElementsAre("linked", "/2025.1*"));
  EXPECT_THAT(Chosen({"/2022.4"}), ElementsAre("/2022.4", "linked*"));
}

TEST_F(ProbeToolchainsTest, ANamedToolchainMustWork) {
  EXPECT_THAT(ProbeWith({"/broken"}),
              FailsWith(absl::StatusCode::kFailedPrecondition, "spirv-val"));
  EXPECT_THAT(ProbeWith({"/crashes"}), FailsWith(absl::StatusCode::kAborted, "crashed"));
}

TEST_F(ProbeToolchainsTest, OnlyTheNewestFoundToolchainThatWorksIsAdded) {
  EXPECT_THAT(Chosen({}, {"/2025.9", "/broken", "/2025.10", "/crashes", "/2024.1"}),
              ElementsAre("linked", "/2025.10*"));
}

TEST_F(ProbeToolchainsTest, AFoundToolchainMustBeNewerThanEveryNamedOne) {
  EXPECT_THAT(Chosen({"/2025.1"}, {"/2024.1", "/2025.1-dev", "/unknown"}),
              ElementsAre("/2025.1*", "linked"));
}

TEST_F(ProbeToolchainsTest, ADefaultOfUnknownAgeIsNeverOverruled) {
  EXPECT_THAT(Chosen({"/custom"}, {"/2026.1"}), ElementsAre("/custom*", "linked"));
}

TEST_F(ProbeToolchainsTest, ANamedToolchainGetsAmpleTimeAndAFoundOneLittle) {
  ASSERT_THAT(ProbeWith({"/2024.1"}, {"/2025.1"}), IsOk());
  EXPECT_EQ(cpu_millis_["/2024.1"], 60'000);
  EXPECT_EQ(cpu_millis_["/2025.1"], 3'000);
}

TEST_F(ProbeToolchainsTest, LaterJobsGetTheConfiguredLimitsTheFrontEndsAndNoDevice) {
  const Toolset tools = ProbeWith({}).value();
  EXPECT_EQ(tools.job.limits().cpu_millis(), 10);
  EXPECT_EQ(tools.job.device(), "none");
  EXPECT_EQ(tools.job.front_ends().glslang().fingerprint(), Digest::Of("cd").hex());
  EXPECT_THAT(tools.front_end_fingerprints,
              ElementsAre("", Digest::Of("ab").bytes(), Digest::Of("cd").bytes()));
}

}  // namespace
}  // namespace shadercache::testing
