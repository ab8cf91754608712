#include <algorithm>
#include <millrace/runtime/detail/description.hpp>
#include <vector>

namespace millrace::detail {

bool Type::converts() const {
  if (const Known known = known_to_convert; known != Known::not_yet) return known == Known::yes;
  std::vector<const Type*> found{this};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const TypeGetter reached : found[next]->reaches) {
      if (std::ranges::find(found, &reached()) == found.end()) found.push_back(&reached());
    }
  }
  const bool any = std::ranges::any_of(found, &Type::differs);
  known_to_convert = any ? Known::yes : Known::no;
  return any;
}

}  // namespace millrace::detail
