// Starting, configuring and stopping the daemon.

#include <csignal>
#include <set>

#include "test/support/checks.h"
#include "test/support/engine.h"
#include "test/support/http.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

TEST(DaemonTest, WhatAClientReceivedSurvivesAKillInMidWork) {
  const TempDir folder;
  const Words compile = {"compile", WriteNumberedShaders(folder / "in", 0, 60), "-o",
                         folder / "out", "--json"};
  Daemon daemon;
  Process client(daemon.Command(compile));
  Await("some answers", [&] { return std::ranges::count(client.out(), '\n') >= 10; });
  const std::vector<pid_t> workers = ChildrenOf(daemon.process().pid());
  ASSERT_FALSE(workers.empty());
  daemon.Stop(SIGKILL);
  std::set<std::string> received;
  for (const nlohmann::json& line : client.Wait().Lines()) {
    if (line.contains("key")) received.insert(line["key"]);
  }
  for (const pid_t worker : workers) {
    Await("the workers to go too",
          [&] { return !fs::exists("/proc/" + std::to_string(worker) + "/exe"); });
  }

  daemon.Start();
  EXPECT_GE(received.size(), 10);
  for (const nlohmann::json& line : daemon.Run(compile).Lines()) {
    EXPECT_TRUE(line["cache"] == "hit" || !received.contains(line["key"])) << line;
  }
}

TEST(DaemonTest, SigtermFinishesWhatItHasTaken) {
  const TempDir folder;
  Daemon daemon({"--workers", "1", "--drain-timeout", "600", "--device", "none"});
  daemon.SignalWorker(SIGSTOP);
  Process client(daemon.Command(
      {"compile", WriteNumberedShaders(folder / "in", 0, 40), "-o", folder / "out"}));
  Await("a queue", [&] { return daemon.Stats().queued() == 39; });
  kill(daemon.process().pid(), SIGTERM);
  Await("the drain", [&] { return daemon.process().err().find("draining") != std::string::npos; });
  daemon.SignalWorker(SIGCONT);
  // The null signal, since a second SIGTERM would end it at once.
  EXPECT_EQ(daemon.Stop(0).status, 0);
  EXPECT_THAT(client.Wait().out, HasSubstr("40 misses, 0 failed"));
}

TEST(DaemonTest, DrainingHasATimeLimit) {
  const TempDir folder;
  Daemon daemon({"--time-limit", "600", "--drain-timeout", "0.1"});
  Process client(daemon.Command({"compile", CasePath("slow-many-loops"), "-o", folder / "out"}));
  Await("the job", [&] { return daemon.Stats().running() > 0; });
  EXPECT_EQ(daemon.Stop(SIGTERM).status, 0);
  EXPECT_EQ(client.Wait().status, 1);
}

TEST(DaemonTest, StaysUnderItsCapAndKeepsWhatIsInUse) {
  const TempDir folder;
  const Daemon daemon({"--device", "none", "--max-size", "128KiB"});
  const Words favourite = {"compile", ExamplePath("blur.frag"), "-o", folder / "out.spv", "--json"};
  const shc::Client client(ClientDesc(daemon.address()));
  daemon.Run(favourite);
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(client.Get({}, RequestFor(NumberedShader(i)), kAmple)->status, SHC_OK);
    if (i % 10 == 0) {
      EXPECT_EQ(daemon.Run(favourite).Line()["cache"], "hit");
    }
  }
  EXPECT_EQ(daemon.Stats().entries() + daemon.Stats().evictions(), 101);
  Await("compaction", [&] { return daemon.Stats().disk_bytes() <= 128 << 10; });
  EXPECT_EQ(daemon
                .Run({"compile", WriteNumberedShaders(folder / "in", 0, 1), "-o", folder / "out",
                      "--json"})
                .Line()["cache"],
            "miss");
}

TEST(DaemonTest, ServesAToolchainsEntriesAfterItIsGone) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const TempDir folder;
  Daemon daemon({"--device", "none", "--toolchain", *NewerTools()});
  const auto compile = [&](const std::string& example, const std::string& toolchain) {
    return daemon
        .Run({"compile", ExamplePath(example), "-o", folder / "out", "--json", "--toolchain",
              toolchain})
        .Line();
  };
  const std::string fingerprint = daemon.Stats().toolchains(0).fingerprint();
  const nlohmann::json newer = compile("blur.frag", "");
  EXPECT_NE(compile("blur.frag", "linked")["key"], newer["key"]);
  EXPECT_EQ(compile("blur.frag", daemon.Stats().toolchains(0).name() + "/")["key"], newer["key"]);
  daemon.Stop(SIGTERM);
  daemon.Start({"--device", "none"});
  EXPECT_EQ(compile("blur.frag", fingerprint)["key"], newer["key"]);
  EXPECT_THAT(compile("skinning.vert", fingerprint)["error"],
              HasSubstr("no longer has that toolchain"));
  EXPECT_THAT(compile("blur.frag", "nonesuch")["error"], HasSubstr("it has linked"));
}

TEST(DaemonTest, SaysWhyItCannotStart) {
  const TempDir folder;
  const Daemon tcp({"--device", "none"});
  const Daemon local({"--device", "none", "--listen", "unix:" + folder / "socket"});
  const auto failure = [&](const std::string& data, const std::string& listen,
                           const Words& more = {}) {
    Words command = {kDaemon, "--data", data, "--listen", listen};
    command.insert(command.end(), more.begin(), more.end());
    const Exit exit = Execute(command);
    EXPECT_EQ(exit.status, 1);
    return exit.err;
  };
  const std::string data = folder / "data";
  EXPECT_THAT(failure(tcp.data(), "127.0.0.1:0"), HasSubstr("in use by another daemon"));
  EXPECT_THAT(failure(data, tcp.address()), HasSubstr("cannot listen on " + tcp.address()));
  EXPECT_THAT(failure(data, local.address()), HasSubstr("another daemon listens"));
  EXPECT_THAT(failure(data, "127.0.0.1:0", {"--http", tcp.http_address()}),
              HasSubstr("cannot listen on " + tcp.http_address()));
  EXPECT_THAT(failure(data, "127.0.0.1:0", {"--device", "abacus"}),
              HasSubstr("no Vulkan device matches \"abacus\""));
  EXPECT_THAT(failure(data, "127.0.0.1:0", {"--toolchain", folder.path()}), HasSubstr("spirv-opt"));
  EXPECT_EQ(fs::status(folder / "socket").permissions() & ~fs::perms::owner_all, fs::perms::none);
}

TEST(DaemonTest, AnswersHttp) {
  const Daemon daemon({"--device", "none"});
  EXPECT_EQ(HttpGet(daemon, "/healthz").status, 200);
  EXPECT_EQ(HttpGet(daemon, "/readyz").status, 200);
  EXPECT_THAT(HttpGet(daemon, "/stats").body, HasSubstr("\"hits\":0"));
}

TEST(DaemonTest, ExitsWhenIdleIfAskedTo) {
  const Daemon daemon({"--device", "none", "--idle-timeout", "0.1"});
  Await("it to exit", [&] { return !daemon.process().running(); });
  EXPECT_THAT(daemon.process().err(), HasSubstr("stopped"));
}

TEST(DaemonTest, WorksWithGrpcurl) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  const Daemon daemon({"--device", "none"});
  const auto grpcurl = [&](const std::string& verb) {
    return Execute({*NewerTools() / "grpcurl", "-plaintext", daemon.address(), verb}).out;
  };
  EXPECT_THAT(grpcurl("list"), HasSubstr("shadercache.v1.ShaderCache"));
  EXPECT_THAT(grpcurl("shadercache.v1.Admin/GetStats"), HasSubstr("linked"));
  EXPECT_THAT(grpcurl("grpc.health.v1.Health/Check"), HasSubstr("SERVING"));
}

TEST(DaemonTest, TellsAWatcherOfItsHealthThatItIsEnding) {
  if (!NewerTools()) GTEST_SKIP() << "needs the newer tools";
  Daemon daemon({"--device", "none"});
  const std::string grpcurl = *NewerTools() / "grpcurl";
  EXPECT_THAT(Execute({grpcurl, "-plaintext", "-d", R"({"service": "other"})", daemon.address(),
                       "grpc.health.v1.Health/Check"})
                  .err,
              HasSubstr("NotFound"));
  Process watcher({grpcurl, "-plaintext", daemon.address(), "grpc.health.v1.Health/Watch"});
  Await("its first word", [&] { return watcher.out().find("\"SERVING") != std::string::npos; });
  EXPECT_EQ(daemon.Stop(SIGTERM).status, 0);
  EXPECT_THAT(watcher.Wait().out, HasSubstr("NOT_SERVING"));
}

}  // namespace
}  // namespace shadercache::testing
