// The daemon at its limits, on loopback: load-bench overload|million|churn|soak|long-soak

#include <map>

#include "test/bench/load/load.h"
#include "test/bench/timing.h"

int main(int argc, char** argv) {
  using namespace shadercache::testing;
  return BenchMain([&](const fs::path& corpus) {
    const std::map<std::string, void (*)(const fs::path&)> benches = {{"churn", BenchChurn},
                                                                      {"long-soak", BenchLongSoak},
                                                                      {"million", BenchMillion},
                                                                      {"overload", BenchOverload},
                                                                      {"soak", BenchSoak}};
    if (argc != 2 || !benches.contains(argv[1]))
      throw std::runtime_error("usage: load-bench overload|million|churn|soak|long-soak");
    benches.at(argv[1])(corpus);
  });
}
