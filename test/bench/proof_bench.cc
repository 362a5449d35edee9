// How the prover's time and memory grow with a shader's length, for each kind of code.

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <malloc.h>
#include <ctime>

#include <absl/strings/str_format.h>

#include "compiler/prover/prover.h"
#include "test/support/long_shaders.h"

namespace shadercache::testing {
namespace {

int64_t PeakKibibytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

// In a process of its own, so that the peak of memory is this proof's.
bool Measure(const Stanza& stanza, int times) {
  const LongShader shader = Repeat(stanza, times);
  malloc_trim(0);
  if (fork() != 0) {
    int status = 0;
    return wait(&status) > 0 && status == 0;
  }
  const int64_t before = PeakKibibytes();
  const std::clock_t start = std::clock();
  const prover::Result result = prover::Prove(shader.reference, shader.candidate);
  const double millis = 1000.0 * (std::clock() - start) / CLOCKS_PER_SEC;
  absl::PrintF("%-9s %5d stanzas %5d KB %9d steps %7.1f ms %6.1f MiB %s\n", stanza.name, times,
               Serialize(shader.reference).size() / 1000, result.steps, millis,
               (PeakKibibytes() - before) / 1024.0, result.reason);
  std::fflush(stdout);
  std::_Exit(result.outcome == prover::Outcome::kProved ? 0 : 1);
}

}  // namespace
}  // namespace shadercache::testing

int main() try {
  bool all_proved = true;
  for (const auto& stanza : shadercache::testing::Stanzas()) {
    for (const int times : {100, 1000}) all_proved &= shadercache::testing::Measure(stanza, times);
  }
  return all_proved ? 0 : 1;
} catch (const std::exception& error) {
  absl::FPrintF(stderr, "%s\n", error.what());
  return 2;
}
