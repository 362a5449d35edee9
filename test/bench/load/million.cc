// A store of a million entries beside one of 100,000. Compiling them would take hours, so they are
// the corpus's real entries, each stored for many ids of its generator.

#include <fcntl.h>

#include <csignal>

#include <httplib.h>

#include "proto/conversions.h"
#include "proto/identity/request_id.h"
#include "server/cache/entry_cache.h"
#include "test/bench/load/load.h"
#include "test/bench/timing.h"
#include "test/support/usage.h"

namespace shadercache::testing {
namespace {

using absl::StrFormat;

constexpr uint32_t kFew = 100'000;
constexpr uint32_t kMany = 1'000'000;

class Filler {
 public:
  explicit Filler(const fs::path& store) : store_(store) {
    const std::unique_ptr<EntryCache> cache = Open();
    for (const Digest& key : cache->KeysByLastUse()) {
      const std::optional<internal::Compiled> compiled = cache->Load(key);
      if (!compiled || !compiled->entry().has_reference()) continue;
      const std::string input = *cache->FindBlob(NameOf(compiled->entry().input()));
      if (input.size() <= 16 << 10) originals_.emplace_back(*compiled, input);
    }
  }

  void FillTo(uint32_t count) {
    const std::unique_ptr<EntryCache> cache = Open();
    while (inputs.size() < count) {
      const uint32_t number = inputs.size();
      auto [compiled, input] = originals_[number % originals_.size()];
      internal::Entry& entry = *compiled.mutable_entry();
      const auto vary = [&](std::string& module, v1::Digest& digest) {
        digest = DigestProtoOf(module = WithGenerator(module, number));
      };
      vary(input, *entry.mutable_input());
      vary(*compiled.mutable_reference(), *entry.mutable_reference()->mutable_digest());
      if (entry.has_candidate())
        vary(*compiled.mutable_candidate(), *entry.mutable_candidate()->mutable_digest());
      entry.set_name(StrFormat("materials/permutation_%d.spv", number));
      cache->Put(KeyOf(entry), compiled, input, {.is_farm = true});
      inputs.push_back(DigestFor(input));
    }
  }

  std::vector<shc_digest> inputs;

 private:
  std::unique_ptr<EntryCache> Open() const { return EntryCache::Open({store_}, 0).value(); }

  const fs::path store_;
  std::vector<std::pair<internal::Compiled, std::string>> originals_;
};

void DropFromPageCache(const fs::path& folder) {
  for (const fs::path& path : fs::recursive_directory_iterator(folder)) {
    const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    fdatasync(file.get());
    posix_fadvise(file.get(), 0, 0, POSIX_FADV_DONTNEED);
  }
}

void BringIntoPageCache(const fs::path& folder) {
  for (const auto& file : fs::recursive_directory_iterator(folder)) {
    if (file.is_regular_file()) std::ofstream("/dev/null") << std::ifstream(file.path()).rdbuf();
  }
}

// Asks for no shader twice, so that none comes from the memory tier.
class OnceEach {
 public:
  OnceEach(const Daemon& daemon, std::span<const shc_digest> inputs)
      : client_(ClientDesc(daemon.address())), unasked_(inputs.begin(), inputs.end()) {
    std::ranges::shuffle(unasked_, std::mt19937(1));
  }

  double TimeHit() {
    const shc_digest input = unasked_.back();
    unasked_.pop_back();
    return Micros([&] {
      if (client_.Get(unchecked_, shc::Request(input), kAmple)->origin != SHC_ORIGIN_DAEMON)
        throw std::runtime_error("an entry was no hit");
    });
  }

 private:
  const shc::Client client_;
  // The entries were made with no device, so any other policy would have them verified first.
  const shc::Profile unchecked_ = ProfileWith({.verify = SHC_VERIFY_OFF});
  std::vector<shc_digest> unasked_;
};

void CompareHits(const char* what, OnceEach& few, OnceEach& many, int count) {
  std::vector<double> of_few;
  std::vector<double> of_many;
  for (int i = 0; i < count; ++i) {
    of_few.push_back(few.TimeHit());
    of_many.push_back(many.TimeHit());
  }
  const double ratio = Median(of_many) / Median(of_few);
  PrintTarget(what,
              StrFormat("%.0f us; with 100,000 %.0f us: %.2f times", Median(of_many),
                        Median(of_few), ratio),
              "<= 2x", ratio <= 2);
}

// Records as many requests as there are entries, by asking for each with another option.
void TimeLists(const Daemon& daemon, std::span<const shc_digest> inputs) {
  const Connection connection(daemon.address());
  for (size_t first = 0; first < inputs.size(); first += kMaxBatchItems) {
    v1::LookupRequest request;
    for (size_t i = first; i < std::min(first + kMaxBatchItems, inputs.size()); ++i) {
      v1::Item& item = *request.mutable_batch()->add_items();
      item.set_name(StrFormat("materials/permutation_%d.spv", i));
      item.set_project(StrFormat("project %d", i % 8));
      item.mutable_input()->mutable_digest()->set_sha256(
          reinterpret_cast<const char*>(inputs[i].bytes), Digest::kSize);
    }
    request.mutable_batch()->mutable_options()->set_strip(true);
    connection
        .Ask(Method<v1::LookupRequest, v1::LookupResponse>{"/shadercache.v1.ShaderCache/Lookup"},
             request, {})
        .value();
  }
  httplib::Client page("http://" + daemon.http_address());
  page.set_read_timeout(std::chrono::minutes(1));
  const auto total_of = [&](const std::string& query) {
    return nlohmann::json::parse(page.Get("/api/list?limit=50&" + query)->body)
        .at("total")
        .get<uint64_t>();
  };
  PrintFigure("Listed", StrFormat("%d shaders, %d requests", total_of("kind=shaders"),
                                  total_of("kind=requests")));
  for (const char* kind : {"shaders", "requests"}) {
    std::pair<double, std::string> slowest;
    for (const char* filter :
         {"", "verdict=verified", "verdict=refused", "project=project%201", "text=tion_99",
          "text=absent", "text=abcdef12", "sort=name", "sort=name&reverse=1", "sort=cost",
          "sort=size&verdict=verified&text=perm"}) {
      std::vector<double> times(3);
      for (double& micros : times)
        micros = Micros([&] { total_of(StrFormat("kind=%s&%s", kind, filter)); });
      slowest = std::max(slowest, {Median(times) / 1e3, filter});
    }
    PrintTarget(StrFormat("The slowest first page of %s", kind),
                StrFormat("%.0f ms, for %s", slowest.first, slowest.second), "< 200 ms",
                slowest.first < 200);
  }
}

}  // namespace

void BenchMillion(const fs::path& corpus) {
  Daemon many({"--device", "none"});
  Daemon few({"--device", "none"});
  ServeCorpus(many, corpus);
  for (Daemon* daemon : {&many, &few}) daemon->Stop(SIGTERM);
  Filler filler(many.data());
  filler.FillTo(kFew);
  fs::remove_all(few.data());
  fs::copy(many.data(), few.data(), fs::copy_options::recursive);
  const double fill_micros = Micros([&] { filler.FillTo(kMany); });
  PrintFigure("The store", StrFormat("%.0f MiB, written at %.0f entries a second",
                                     FolderMiB(many.data()), 1e6 * (kMany - kFew) / fill_micros));

  // With a device, and with nothing of the store in memory.
  few.Start();
  DropFromPageCache(many.data());
  const double ready = Micros([&] { many.Start(); }) / 1e6;
  PrintTarget("Ready", StrFormat("%.2f s, with %d entries", ready, many.Stats().entries()), "< 2 s",
              ready < 2);

  // This waits for the index, whose loading would slow the hits.
  many.Run({"list", "--limit", "1"});
  OnceEach of_few(few, std::span(filler.inputs).first(kFew));
  OnceEach of_many(many, filler.inputs);
  for (const Daemon* daemon : {&many, &few}) BringIntoPageCache(daemon->data());
  CompareHits("A hit from the page cache, median", of_few, of_many, 20'000);
  for (const Daemon* daemon : {&many, &few}) DropFromPageCache(daemon->data());
  CompareHits("A hit from the device, median", of_few, of_many, 2'000);

  constexpr int kToFillMemory = 150'000;
  BringIntoPageCache(many.data());
  for (int i = 0; i < kToFillMemory; ++i) of_many.TimeHit();
  TimeLists(many, filler.inputs);
  const double peak = ResidentMiB(many.process().pid(), "VmHWM");
  PrintTarget("The daemon's peak memory", StrFormat("%.0f MiB, with its memory tier full", peak),
              "< 1 GiB", peak < 1024);
}

}  // namespace shadercache::testing
