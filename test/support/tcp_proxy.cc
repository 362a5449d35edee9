// Passes connections from one port of loopback to another. It is a single process, so a test that
// stops or kills it takes a shared server away from its own daemons alone.
//   tcp-proxy PORT SERVER_PORT

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <string>
#include <thread>

namespace {

constexpr int kOn = 1;

sockaddr_in Loopback(const std::string& port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(std::stoi(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void CopyUntilClosed(int from, int to) {
  setsockopt(to, IPPROTO_TCP, TCP_NODELAY, &kOn, sizeof(kOn));
  std::array<char, 65536> buffer;
  ssize_t size = 0;
  while ((size = read(from, buffer.data(), buffer.size())) > 0) {
    // Stopping the process can cut a send short.
    for (ssize_t done = 0; done < size;) {
      const ssize_t sent = send(to, buffer.data() + done, size - done, MSG_NOSIGNAL);
      if (sent < 0) return;
      done += sent;
    }
  }
  shutdown(to, SHUT_WR);
}

void Serve(int client, sockaddr_in address) {
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(server, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0) {
    const std::jthread requests(CopyUntilClosed, client, server);
    CopyUntilClosed(server, client);
  }
  close(server);
  close(client);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::fputs("usage: tcp-proxy PORT SERVER_PORT\n", stderr);
    return 2;
  }
  const sockaddr_in address = Loopback(argv[1]);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof(kOn));
  if (bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener, SOMAXCONN) != 0) {
    std::perror("cannot listen");
    return 1;
  }
  std::puts("ready");
  std::fflush(stdout);
  while (true) {
    const int client = accept(listener, nullptr, nullptr);
    if (client >= 0) std::thread(Serve, client, Loopback(argv[2])).detach();
  }
}
