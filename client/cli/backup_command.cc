#include <cstring>
#include <fstream>
#include <iostream>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "client/cli/fail.h"
#include "client/cli/file_system.h"
#include "client/cli/text.h"
#include "client/rpc/retry.h"

namespace shadercache::cli {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const fs::path& path, const std::string& cause) {
  return absl::UnavailableError(absl::StrCat("cannot write ", path.string(), ": ", cause));
}

absl::Status Append(const fs::path& folder, const v1::FilePart& part) {
  // The names come from the daemon, and must not lead out of the folder.
  const fs::path name = fs::path(part.name()).lexically_normal();
  if (name.empty() || name.has_root_path() || *name.begin() == "..")
    return absl::DataLossError("the daemon sent a file from outside the backup");
  std::error_code reported_by_write;
  create_directories((folder / name).parent_path(), reported_by_write);
  if (std::ofstream(folder / name, std::ios::binary | std::ios::app) << part.chunk() << std::flush)
    return absl::OkStatus();
  return CannotWrite(folder / name, std::strerror(errno));
}

// The folder is renamed into place only once it is complete and synced.
absl::StatusOr<uint64_t> BackUp(const AdminClient& client, const std::string& out) {
  std::error_code error;
  const fs::path folder = weakly_canonical(fs::absolute(out, error) / "", error) / "";
  if (exists(folder.parent_path(), error) &&
      !(is_directory(folder, error) && is_empty(folder, error)))
    return absl::AlreadyExistsError(out + " is there already; name a new folder");
  create_directories(folder.parent_path().parent_path(), error);
  const fs::path partial =
      absl::StrCat(folder.parent_path().string(), ".partial-", absl::Hex(RandomBits()));
  if (!create_directory(partial, error)) return CannotWrite(out, error.message());
  permissions(partial, fs::perms::owner_all, error);
  const absl::Cleanup discard = [&] { fs::remove_all(partial, error); };
  uint64_t bytes = 0;
  RETURN_IF_ERROR(client.BackUp([&](const v1::FilePart& part) {
    bytes += part.chunk().size();
    return Append(partial, part);
  }));
  RETURN_IF_ERROR(SyncFolder(partial));
  // Windows renames nothing onto a folder, even an empty one.
  fs::remove(folder.parent_path(), error);
  fs::rename(partial, folder.parent_path(), error);
  if (error) return CannotWrite(out, error.message());
  return bytes;
}

}  // namespace

int RunBackup(const AdminClient& client, const Arguments& arguments) {
  const absl::StatusOr<uint64_t> bytes = BackUp(client, arguments.out);
  if (!bytes.ok()) return Fail(bytes.status());
  if (arguments.json) {
    PrintJson({{"folder", arguments.out}, {"bytes", *bytes}});
  } else {
    std::cout << "wrote " << ByteCount(*bytes) << " to " << Printable(arguments.out) << '\n';
  }
  return 0;
}

}  // namespace shadercache::cli
