#include "test/support/await.h"

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <thread>

namespace shadercache::testing {

void Await(const std::string& what, const std::function<bool()>& condition) {
  using std::chrono::milliseconds;
  const auto start = std::chrono::steady_clock::now();
  while (!condition()) {
    const auto waited = duration_cast<milliseconds>(std::chrono::steady_clock::now() - start);
    if (waited > std::chrono::minutes(2)) throw std::runtime_error("waited in vain for " + what);
    // Asking often in a long wait would take the processor from what it waits for.
    std::this_thread::sleep_for(std::clamp(waited / 20, milliseconds(5), milliseconds(50)));
  }
}

}  // namespace shadercache::testing
