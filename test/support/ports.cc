#include "test/support/ports.h"

#include <random>

#include "client/net/system.h"

namespace shadercache::testing {
namespace {

bool IsFree(int port) {
  const Socket probe(OpenSocket(AF_INET));
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return bind(probe.handle(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

}  // namespace

int FreePorts(int count) {
  for (std::random_device random;;) {
    const int first = std::uniform_int_distribution(10'000, 32'000)(random);
    int free = 0;
    while (free < count && IsFree(first + free)) ++free;
    if (free == count) return first;
  }
}

}  // namespace shadercache::testing
