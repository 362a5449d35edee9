#include "base/child_process.h"

#include "shadercache/v1/shader.pb.h"
#include "test/support/checks.h"
#include "test/support/files.h"

namespace shadercache::testing {
namespace {

using absl::StatusCode;
using std::chrono::milliseconds;

std::unique_ptr<ChildProcess> Shell(const std::string& script) {
  return ChildProcess::Start({"/bin/sh", "-c", script}).value();
}

TEST(ChildProcessTest, TellsTheWaysOfEndingApart) {
  EXPECT_THAT(Shell("exit 0")->Wait({}), IsOk());
  EXPECT_THAT(Shell("exit 3")->Wait({}), FailsWith(StatusCode::kAborted, "status 3"));
  EXPECT_THAT(Shell("kill -SEGV $$")->Wait({}), FailsWith(StatusCode::kAborted, "crashed"));
  EXPECT_THAT(Shell("kill -KILL $$")->Wait({}), FailsWith(StatusCode::kUnavailable, "killed"));
  EXPECT_THAT(ChildProcess::Start({"/no/such/program"}),
              FailsWith(StatusCode::kUnavailable, "No such file"));
}

TEST(ChildProcessTest, EnforcesItsLimits) {
  EXPECT_THAT(Shell("while :; do :; done")->Wait({.cpu = milliseconds(200)}),
              FailsWith(StatusCode::kDeadlineExceeded, "0.2 s of CPU"));
  EXPECT_THAT(Shell("sleep 600")->Wait({.cpu = milliseconds(200)}),
              FailsWith(StatusCode::kDeadlineExceeded, "hung"));
  EXPECT_THAT(Shell("a=x; while :; do a=$a$a; done")->Wait({.memory_bytes = 32 << 20}),
              FailsWith(StatusCode::kResourceExhausted, "32 MiB"));
  const std::atomic<bool> interrupted = true;
  EXPECT_THAT(Shell("sleep 600")->Wait({.interrupted = &interrupted}),
              FailsWith(StatusCode::kCancelled, ""));
}

TEST(ChildProcessTest, OneThatGetsLittleOfABusyMachineHasNotHung) {
  // All of its CPU time counts as none, as if it got hardly any.
  const ProcessLimits starved{.cpu = milliseconds(200), .ticking = std::chrono::hours(1)};
  EXPECT_THAT(Shell("while :; do :; done")->Wait(starved),
              FailsWith(StatusCode::kDeadlineExceeded, "0.2 s of CPU"));
}

TEST(ChildProcessTest, EndsAChildThatHasOnlyJustStarted) {
  const TempDir folder;
  const std::string mark = folder / "outlived";
  for (int i = 0; i < 100; ++i) {
    ASSERT_THAT(ChildProcess::Start({"/bin/sh", "-c", R"(sleep 30; : >"$0")", mark}), IsOk());
    ASSERT_FALSE(fs::exists(mark));
  }
}

TEST(ChildProcessTest, CarriesMessagesAndNoticesALoss) {
  const auto echo = Shell("head -c 100008 <&3 >&3");
  v1::Blob sent;
  sent.set_data(std::string(100'000, 'x'));
  ASSERT_THAT(echo->Send(sent, {}), IsOk());
  v1::Blob received;
  ASSERT_THAT(echo->Receive(received, {}), IsOk());
  EXPECT_EQ(received.data(), sent.data());
  EXPECT_THAT(echo->Receive(received, {}), FailsWith(StatusCode::kAborted, "without answering"));
  EXPECT_FALSE(echo->alive());
}

}  // namespace
}  // namespace shadercache::testing
