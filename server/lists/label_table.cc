#include "server/lists/label_table.h"

namespace shadercache {

const Label& LabelTable::Intern(const std::string& project, std::string_view name) {
  Label wanted{&*projects_.insert(project).first, name};
  if (const auto found = labels_.find(&wanted); found != labels_.end()) return **found;
  std::pmr::polymorphic_allocator<> allocator(&memory_);
  char* const text = allocator.allocate_object<char>(name.size() + 1);
  text[name.copy(text, name.size())] = '\0';
  wanted.name = {text, name.size()};
  return **labels_.insert(allocator.new_object<Label>(wanted)).first;
}

const std::string* LabelTable::FindProject(const std::string& project) const {
  const auto found = projects_.find(project);
  return found == projects_.end() ? nullptr : &*found;
}

}  // namespace shadercache
