// A command whose first attempt to connect fails, though the daemon is up.

#include <sys/socket.h>
#include <sys/un.h>

#include "proto/process/unique_fd.h"
#include "test/support/checks.h"
#include "test/support/programs.h"
#include "test/support/shaders.h"

namespace shadercache::testing {
namespace {

UniqueFd ListenAt(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0 ||
      listen(listener.get(), 1) != 0)
    throw std::runtime_error("cannot listen at " + path);
  return listener;
}

TEST(FirstContactTest, ADroppedConnectionFailsNoCommand) {
  const TempDir folder;
  const std::string real = folder / "real";
  const std::string door = folder / "door";
  const Daemon daemon({"--device", "none", "--listen", "unix:" + real});
  const std::string shader = ExamplePath("blur.frag");
  for (Words words : {Words{"stats"}, Words{"purge", "--all"}, Words{"jobs"},
                      Words{"prewarm", shader}, Words{"compile", shader, "-o", folder / "out"}}) {
    const UniqueFd listener = ListenAt(door);
    words.insert(words.begin(), {kCommand, "--server", "unix:" + door});
    Process command(words);
    {
      const UniqueFd dropped(accept(listener.get(), nullptr, nullptr));
      fs::remove(door);
      fs::create_symlink(real, door);
    }
    const Exit exit = command.Wait();
    EXPECT_EQ(exit.status, 0) << exit.err;
    fs::remove(door);
  }
}

}  // namespace
}  // namespace shadercache::testing
