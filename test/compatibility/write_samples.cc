// Writes a store, a bucket, a local cache and packs with this version, for every later one to read.
//   build/bin/write-samples test/compatibility/VERSION

#include <iostream>

#include "storage/shared/bucket.h"
#include "test/compatibility/samples.h"
#include "test/support/cluster_servers.h"
#include "test/support/shaders.h"

namespace shadercache::testing::samples {
namespace {

void WriteInputs() {
  WriteFile("inputs/tone_map.spv", ReadFile(ExamplePath("tone_map.frag")));
  WriteFile("inputs/lost_update.spv", ReadFile(CasePath("ssa-lost-update")));
  WriteFile("others/textured.dxbc", ReadFile(SOURCE_DIR "/client/examples/d3d12/textured.ps.dxbc"));
  WriteFile("others/squares.comp", ReadFile(SOURCE_DIR "/client/examples/vulkan/squares.comp"));
  WriteFile("played.spv", WordWriter(1));
  WriteFile("purged.spv", ReadFile(ExamplePath("skinning.vert")));
}

void FillLocalCache() {
  shc_client_desc desc = ClientDesc(kServer, "local");
  desc.local_cache_bytes = 64 << 10;
  const shc::Client client(desc);
  for (const std::string& name : kModules) {
    if (client.Get(Reflecting(), RequestFor(ReadFile("inputs/" + name)), kAmple)->status != SHC_OK)
      throw std::runtime_error("cannot get " + name);
  }
  if (client.PublishD3d12Cache(kDriverCache, kDriverCacheBytes, kAmple) != SHC_OK)
    throw std::runtime_error(shc_last_error());
}

std::string Run(const Daemon& daemon, const Words& arguments) {
  const Exit exit = daemon.Run(arguments);
  if (exit.status != 0) throw std::runtime_error(exit.err);
  return exit.out;
}

// Leaves the daemon with one pipeline, recorded and built.
void Play(const Daemon& daemon) {
  const std::string with_layer = "XDG_DATA_DIRS=" BUILD_DIR "/share:/usr/share";
  const std::string probe = BUILD_DIR "/bin/layer-probe";
  const Exit exit =
      Execute({"env", with_layer, "SHADERCACHE_LAYER=1", "SHADERCACHE_EXIT_WAIT_MS=120000",
               "SHADERCACHE_LOCAL_CACHE=played", "SHADERCACHE_APPLICATION=game",
               "SHADERCACHE_SERVER=" + daemon.address(), probe, "module", "played.spv"});
  fs::remove_all("played");
  if (exit.status != 0 || daemon.Json({"pipelines", "--wait"})["built"] != 1)
    throw std::runtime_error("no pipeline was built: " + exit.err);
}

// The same shaders and pipeline as the store's.
void WriteBucket() {
  if (!ClusterServerPrograms()) throw std::runtime_error("needs deploy/setup.sh --with-cluster");
  const ClusterServers servers;
  const Daemon daemon({"--s3", ClusterServers::BucketName(), "--device", "lavapipe"});
  Run(daemon, {"purge", daemon.Json({"compile", "purged.spv", "-o", "out.spv"})["key"]});
  Run(daemon, {"compile", "others", "-o", "out"});
  Run(daemon, {"pin", "1.0", "inputs", "--project", "game"});
  Play(daemon);
  Await("the uploads", [&] {
    const v1::Stats stats = daemon.Stats();
    return stats.smoke_tests_waiting() == 0 && stats.shared_tier().backlog() == 0 &&
           stats.shared_tier().log_head() >= kDirectives;
  });
  Await("the recording and what was built from it", [] {
    return Bucket(ClusterServers::Address()).List("v1/pipelines/", "").value().size() >= 2;
  });
  ClusterServers::CopyBucketTo("bucket");
}

void Write(const fs::path& release) {
  // With relative paths, the samples say nothing of the machine that wrote them.
  const TempDir folder;
  fs::current_path(folder.path());
  const Daemon daemon({"--listen", kServer, "--max-driver-cache", "1MiB", "--device", "lavapipe",
                       "--compiler", "/usr/bin/glslc"});
  const auto run = [&](const Words& arguments) { return Run(daemon, arguments); };
  WriteInputs();
  run({"purge", daemon.Json({"compile", "purged.spv", "-o", "out.spv"})["key"]});
  WriteFile("entries.jsonl", run({"compile", "inputs", "-o", "outputs", "--json"}) +
                                 run({"compile", "others", "-o", "out", "--json"}));
  run({"pin", "1.0", "inputs", "--project", "game"});
  run({"pack", "inputs", "-o", "plain.pack"});
  run({"pack", "inputs", "-o", "compressed.pack", "--compress"});
  run({"glslc", "-O", "others/squares.comp", "-o", "out.spv"});
  Play(daemon);
  FillLocalCache();
  WriteFile("toolchain", daemon.Stats().toolchains(0).fingerprint());
  Await("the device", [&] { return daemon.Stats().smoke_tests_waiting() == 0; });
  for (const std::string& list : kLists)
    WriteFile("lists/" + list + ".jsonl", run({"list", list, "--json"}));
  run({"backup", "store"});
  WriteBucket();
  fs::create_directories(release);
  for (const char* sample : {"bucket", "compressed.pack", "entries.jsonl", "inputs", "lists",
                             "local", "outputs", "plain.pack", "store", "toolchain"})
    fs::copy(sample, release / sample, fs::copy_options::recursive);
}

}  // namespace
}  // namespace shadercache::testing::samples

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: write-samples FOLDER");
  shadercache::testing::samples::Write(std::filesystem::absolute(argv[1]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
