// How small and how fast are packs of the optimised corpus? The peer is one file a shader, in the
// page cache.

#include <absl/strings/str_format.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <random>

#include "storage/pack/reader.h"
#include "storage/pack/writer.h"
#include "test/support/programs.h"

namespace shadercache::testing {
namespace {

constexpr size_t kLargePack = 100'000;

// The median time of one of the `count` things that `work` does.
template <typename Work>
double Micros(size_t count, Work work) {
  std::array<double, 15> rounds{};
  for (double& micros : rounds) {
    const auto start = std::chrono::steady_clock::now();
    work();
    micros = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
                 .count() /
             count;
  }
  std::ranges::sort(rounds);
  return rounds[rounds.size() / 2];
}

double TimeHits(const std::string& path, const std::vector<pack::Shader>& shaders) {
  const auto reader = std::get<0>(pack::Reader::Open(path));
  std::string buffer;
  return Micros(shaders.size(), [&] {
    for (const pack::Shader& shader : shaders) {
      if (reader->Read(reader->FindById(shader.request_id.view()).value(), buffer).value().size() !=
          shader.bytes.size()) {
        throw std::runtime_error("the pack gave another shader");
      }
    }
  });
}

double TimeFiles(const std::vector<pack::Shader>& shaders) {
  std::string buffer(1 << 20, '\0');
  return Micros(shaders.size(), [&] {
    for (const pack::Shader& shader : shaders) {
      const int file = open(shader.name.c_str(), O_RDONLY);
      if (read(file, buffer.data(), buffer.size()) <= 0)
        throw std::runtime_error("cannot read " + shader.name);
      close(file);
    }
  });
}

void Run(const fs::path& corpus) {
  const TempDir folder;
  Daemon({"--device", "none"}).Run({"compile", corpus, "-o", folder / "out"});
  fs::current_path(folder / "out");
  std::vector<pack::Shader> shaders;
  size_t served_bytes = 0;
  for (const fs::path& path : ModulesIn(".")) {
    const std::string name = path.lexically_normal();
    served_bytes +=
        shaders.emplace_back(pack::Shader{name, Digest::Of(name), ReadFile(path)}).bytes.size();
  }
  std::ranges::shuffle(shaders, std::mt19937(1));
  const auto write = [&](const char* name, const std::vector<pack::Shader>& contents,
                         bool compress) {
    return WriteFile(folder / name, pack::Write(contents, {}, compress).value());
  };

  const std::string compressed = write("compressed", shaders, true);
  absl::PrintF("%d shaders, %d bytes; compressed pack %d bytes, %.1f%%\n", shaders.size(),
               served_bytes, fs::file_size(compressed),
               100.0 * fs::file_size(compressed) / served_bytes);
  const double file = TimeFiles(shaders);
  const double plain = TimeHits(write("plain", shaders, false), shaders);
  absl::PrintF(
      "one file a shader   %7.3f us\nplain pack          %7.3f us, %.0f times as fast\ncompressed "
      "pack     %7.3f us\n",
      file, plain, file / plain, TimeHits(compressed, shaders));

  // Each differs in its header's generator word, so that none is stored once for two.
  std::vector<pack::Shader> many;
  for (size_t i = 0; i < kLargePack; ++i) {
    const std::string name = std::to_string(i);
    many.push_back({name, Digest::Of(name), shaders[i % shaders.size()].bytes});
    many.back().bytes.replace(8, 4, reinterpret_cast<const char*>(&i), 4);
  }
  const std::string large = write("large", many, false);
  absl::PrintF("a plain pack of %d: opening %.0f us, a hit %.3f us\n", kLargePack,
               Micros(1, [&] { std::get<0>(pack::Reader::Open(large)); }), TimeHits(large, many));
}

}  // namespace
}  // namespace shadercache::testing

int main() try {
  const auto corpus = shadercache::testing::Corpus();
  if (!corpus) throw std::runtime_error("set SHADERCACHE_CORPUS to a folder of SPIR-V files");
  shadercache::testing::Run(*corpus);
} catch (const std::exception& error) {
  absl::FPrintF(stderr, "%s\n", error.what());
  return 1;
}
