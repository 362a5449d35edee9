#include "storage/pack/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace shadercache::pack {

std::unique_ptr<MappedFile> MappedFile::Open(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return nullptr;
  struct stat status{};
  void* const start = fstat(file, &status) == 0
                          ? mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, file, 0)
                          : MAP_FAILED;
  close(file);
  return std::unique_ptr<MappedFile>(start == MAP_FAILED ? nullptr
                                                         : new MappedFile(start, status.st_size));
}

MappedFile::~MappedFile() { munmap(start_, size_); }

}  // namespace shadercache::pack
