// The daemon, when it is killed, and when its disk, its device or its clients let it down.

#include <csignal>
#include <deque>
#include <fstream>
#include <random>
#include <thread>

#include <absl/strings/str_cat.h>

#include "test/support/engine.h"
#include "test/support/farm_test.h"
#include "test/support/small_disk.h"
#include "test/support/usage.h"

namespace shadercache::testing {
namespace {

using FaultsTest = FarmTest;

TEST_F(FaultsTest, KillsAtRandomMomentsLoseAndChangeNothingThatAClientReceived) {
  const auto shader = [base = NumberedShader(0)](uint32_t number) {
    return WithGenerator(base, number);
  };
  std::map<uint32_t, std::string> received;
  std::mt19937 random(1);
  uint32_t next = 0;
  for (int round = 0; round < Rounds(10, 200); ++round) {
    shc_client_desc desc = ClientDesc(daemon_.address());
    desc.patience_ms = 1;
    const shc::Client client(desc);
    const size_t before = received.size();
    std::atomic<bool> is_under_way = false;
    std::jthread load([&] {
      for (bool is_up = true; is_up; next += 16) {
        std::vector<std::string> codes(16);
        for (uint32_t i = 0; i < 16; ++i) codes[i] = shader(next + i);
        const std::vector<shc::Result> results = GetAll(client, codes);
        for (uint32_t i = 0; i < 16; ++i) {
          if (results[i]->status == SHC_OK) received[next + i] = shc::Bytes(results[i]);
          is_up = is_up && results[i]->status == SHC_OK;
        }
        is_under_way = true;
      }
    });
    Await("the load", [&] { return is_under_way.load(); });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 100'000));
    daemon_.Stop(SIGKILL);
    load.join();
    ASSERT_GT(received.size(), before);
    daemon_.Start(Flags());
  }
  const shc::Client client(ClientDesc(daemon_.address()));
  for (const auto& [number, bytes] : received) {
    const shc::Result result = client.Get({}, RequestFor(shader(number)), kAmple);
    ASSERT_EQ(result->origin, SHC_ORIGIN_DAEMON) << number;
    ASSERT_EQ(shc::Bytes(result), bytes) << number;
  }
  std::cout << received.size() << " shaders received\n";
}

TEST_F(FaultsTest, OnAFullDiskHitsAndCompilesGoOnAndStoringResumesByItself) {
  daemon_.Stop(SIGTERM);
  daemon_.Start(Flags({"--memory-tier", "0"}), kOnASmallDisk);
  const std::string filler = FillerOf(daemon_);
  const std::string before = Shaders("before", 0, 5);
  Compile(before);
  for (int round = 0; round < 2; ++round) {
    std::ofstream(filler) << std::string(8 << 20, 'x');
    const uint64_t entries = daemon_.Stats().entries();
    const std::string during = Shaders("during" + std::to_string(round), 100 + 20 * round, 20);
    Compile(during);
    ASSERT_LT(daemon_.Stats().entries(), entries + 20);
    EXPECT_THAT(daemon_.Run({"compile", before, "-o", folder_ / "out"}).out, HasSubstr("5 hits"));
    const Exit doctor = daemon_.Run({"doctor"});
    EXPECT_EQ(doctor.status, 1);
    EXPECT_THAT(doctor.out, HasSubstr("No space left"));
    // Long enough for its attempts to resume to fail too.
    std::this_thread::sleep_for(std::chrono::milliseconds(1500 * round));
    fs::remove(filler);
    Await("storing", [&] {
      Compile(during);
      return daemon_.Stats().entries() == entries + 20;
    });
  }
  EXPECT_THAT(daemon_.process().err(), HasSubstr("No space left"));
}

TEST_F(FaultsTest, OnAFullDiskALargeShaderIsStillCompiled) {
  daemon_.Stop(SIGTERM);
  daemon_.Start(Flags(), kOnASmallDisk);
  FillDisk(daemon_);
  const std::string large = WriteFile(folder_ / "large.spv", PaddedShader(0, 2'000'000));
  const Exit exit = daemon_.Run({"compile", large, "-o", folder_ / "out.spv"});
  EXPECT_EQ(exit.status, 0) << exit.err;
}

// RocksDB cannot resume from a write that fails while it holds nothing in memory.
TEST_F(FaultsTest, ADaemonStartsOnAFullDiskOrMeetsOneWithItsFirstWrite) {
  const std::string before = Shaders("before", 0, 5);
  Compile(before);
  daemon_.Stop(SIGTERM);
  fs::copy(daemon_.data(), folder_ / "store", fs::copy_options::recursive);
  for (const bool is_full_at_start : {true, false}) {
    const std::string script = absl::StrCat(
        R"(mount -t tmpfs -o size=8m disk "$2"; cp -r "$STORE/." "$2"; )",
        is_full_at_start ? R"(cat /dev/zero >"$2/filler" || true; )" : "", R"(exec "$0" "$@")");
    daemon_.Start(Flags({"--memory-tier", "0"}),
                  {"env", "STORE=" + folder_ / "store", "unshare", "-Urm", "sh", "-ec", script});
    const std::string filler = FillerOf(daemon_);
    std::ofstream(filler, std::ios::app) << std::string(8 << 20, 'x');
    const std::string during = Shaders("during", 100, 20);
    Compile(during);
    ASSERT_LT(daemon_.Stats().entries(), 25);
    EXPECT_EQ(daemon_.Json({"compile", before, "-o", folder_ / "out"})["cache"], "hit");
    fs::remove(filler);
    Await("storing", [&] {
      Compile(during);
      return daemon_.Stats().entries() == 25;
    });
    EXPECT_EQ(daemon_.Stop(SIGTERM).status, 0);
  }
}

TEST_F(FaultsTest, FlippedBytesInTheStoreAreMissesThatHeal) {
  const std::string shaders = Shaders("in", 0, 60);
  daemon_.Json({"pin", "1.0", shaders});
  ASSERT_EQ(daemon_.Run({"compile", shaders, "-o", folder_ / "first"}).status, 0);
  // Which moves the write-ahead log into a table.
  Restart();
  daemon_.Stop(SIGTERM);
  for (const fs::path& file : fs::directory_iterator(daemon_.data() + "/rocksdb")) {
    if (file.extension() != ".sst" || fs::file_size(file) < 40'000) continue;
    std::string bytes = ReadFile(file);
    for (const size_t at : {5'000, 15'000, 25'000}) bytes[at] ^= 1;
    WriteFile(file, bytes);
  }
  daemon_.Start(Flags());
  ASSERT_EQ(daemon_.Run({"compile", shaders, "-o", folder_ / "second"}).status, 0);
  EXPECT_EQ(Execute({"diff", "-r", folder_ / "first", folder_ / "second"}).status, 0);
  const v1::Stats stats = daemon_.Stats();
  EXPECT_GT(stats.hits(), 0);
  EXPECT_GT(stats.misses(), 0);
  EXPECT_EQ(stats.activity().requests(0).misses().at("damaged"), stats.misses());
  EXPECT_THAT(daemon_.process().err(), HasSubstr("has been repaired"));
  // An entry whose input alone was damaged is a hit until the repair drops it.
  Compile(shaders);
  Restart();
  Compile(shaders);
  EXPECT_EQ(daemon_.CountCached(shaders), 60);
  EXPECT_EQ(daemon_.Json({"pin", "--list"})["shaders"], 60);
}

TEST_F(FaultsTest, ClientsThatFreezeOrVanishHoldUpNobody) {
  const auto descriptors = [&] { return DescriptorsOf(daemon_.process().pid()); };
  Compile(Shaders("first", 200, 1));
  const auto at_first = descriptors();
  daemon_.SignalWorker(SIGSTOP);
  {
    std::deque<Process> clients;
    for (int i = 0; i < 8; ++i) {
      const uint64_t queued = daemon_.Stats().queued();
      clients.emplace_back(daemon_.Command(
          {"compile", Shaders("in/" + std::to_string(i), 25 * i, 25), "-o", folder_ / "frozen"}));
      Await("its shaders", [&] { return daemon_.Stats().queued() > queued; });
      kill(clients.back().pid(), SIGSTOP);
    }
    daemon_.SignalWorker(SIGCONT);
    Compile(folder_ / "in");
  }
  Await("their descriptors", [&] { return descriptors() <= at_first; });
  EXPECT_EQ(daemon_.Stats().compiles(), 201);
  EXPECT_EQ(daemon_.Stop(SIGTERM).status, 0);
}

TEST_F(FaultsTest, AClientThatFreezesInALargeAnswerHoldsUpNeitherOthersNorTheEnd) {
  Restart({"--drain-timeout", "0"});
  const std::string large = WriteFile(folder_ / "large.spv", PaddedShader(0, 900'000));
  daemon_.SignalWorker(SIGSTOP);
  const Process frozen(daemon_.Command({"compile", large, "-o", folder_ / "frozen.spv"}));
  Await("its shader", [&] { return daemon_.Stats().running() == 1; });
  kill(frozen.pid(), SIGSTOP);
  daemon_.SignalWorker(SIGCONT);
  Compile(large);
  EXPECT_EQ(daemon_.Stop(SIGTERM).status, 0);
}

}  // namespace
}  // namespace shadercache::testing
